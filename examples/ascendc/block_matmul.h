// One AIC's tiles of c [M, N] = a [M, K] x b [N, K] transposed, on static tensors, with two buffers in L1 and in L0.
#pragma once

#include "kernel_operator.h"

constexpr uint32_t M = 256, N = 256, K = 384;
constexpr uint32_t TILE_M = 128, TILE_N = 128, TILE_K = 128, FRACTAL = 16;
constexpr uint32_t TILES = M / TILE_M * (N / TILE_N);

class BlockMatmul {
public:
    __aicore__ inline BlockMatmul(GM_ADDR a, GM_ADDR b, GM_ADDR c) {
        aGm.SetGlobalBuffer((__gm__ half*)a);
        bGm.SetGlobalBuffer((__gm__ half*)b);
        cGm.SetGlobalBuffer((__gm__ float*)c);
        for (int32_t side = 0; side < 2; ++side) {
            AscendC::SetFlag<Event::MTE1_MTE2>(side);
            AscendC::SetFlag<Event::M_MTE1>(side);
        }
        AscendC::SetFlag<Event::FIX_M>(0);
    }

    // No flag may stay set when the kernel ends.
    __aicore__ inline ~BlockMatmul() {
        for (int32_t side = 0; side < 2; ++side) {
            AscendC::WaitFlag<Event::MTE1_MTE2>(side);
            AscendC::WaitFlag<Event::M_MTE1>(side);
        }
        AscendC::WaitFlag<Event::FIX_M>(0);
    }

    __aicore__ inline void Tile(uint32_t row, uint32_t column) {
        AscendC::LocalTensor<float> sums(Position::CO1, 0, TILE_M * TILE_N);
        AscendC::WaitFlag<Event::FIX_M>(0);
        for (uint32_t k = 0; k < K; k += TILE_K) {
            int32_t side = k / TILE_K % 2;
            AscendC::LocalTensor<half> a1(Position::A1, side * A_BYTES, TILE_M * TILE_K);
            AscendC::LocalTensor<half> b1(Position::B1, 2 * A_BYTES + side * B_BYTES, TILE_N * TILE_K);
            AscendC::LocalTensor<half> a2(Position::A2, side * A_BYTES, TILE_M * TILE_K);
            AscendC::LocalTensor<half> b2(Position::B2, side * B_BYTES, TILE_N * TILE_K);

            AscendC::WaitFlag<Event::MTE1_MTE2>(side);
            AscendC::DataCopy(a1, aGm[row * K + k], AscendC::Nd2NzParams(1, TILE_M, TILE_K, 0, K, TILE_M, 1, 0));
            AscendC::DataCopy(b1, bGm[column * K + k], AscendC::Nd2NzParams(1, TILE_N, TILE_K, 0, K, TILE_N, 1, 0));
            AscendC::SetFlag<Event::MTE2_MTE1>(side);

            AscendC::WaitFlag<Event::MTE2_MTE1>(side);
            AscendC::WaitFlag<Event::M_MTE1>(side);
            LoadA(a2, a1);
            Load(b2, b1, TILE_N);
            AscendC::SetFlag<Event::MTE1_MTE2>(side);
            AscendC::SetFlag<Event::MTE1_M>(side);

            AscendC::MmadParams step;
            step.m = TILE_M, step.n = TILE_N, step.k = TILE_K, step.cmatrixInitVal = k == 0;
            AscendC::WaitFlag<Event::MTE1_M>(side);
            AscendC::Mmad(sums, a2, b2, step);
            AscendC::SetFlag<Event::M_MTE1>(side);
        }
        AscendC::SetFlag<Event::M_FIX>(0);

        AscendC::WaitFlag<Event::M_FIX>(0);
        AscendC::Fixpipe(cGm[row * N + column], sums, AscendC::FixpipeParamsV220(TILE_N, TILE_M, TILE_M, N, false));
        AscendC::SetFlag<Event::FIX_M>(0);
    }

private:
    using Event = AscendC::HardEvent;
    using Position = AscendC::TPosition;
    using Halves = AscendC::LocalTensor<half>;
    static constexpr uint32_t A_BYTES = TILE_M * TILE_K * sizeof(half), B_BYTES = TILE_N * TILE_K * sizeof(half);

    // The fractals keep their order.
    __aicore__ inline void Load(const Halves& to, const Halves& from, uint32_t rows) {
        AscendC::LoadData(to, from, AscendC::LoadData2DParams(0, rows * TILE_K / FRACTAL / FRACTAL, 1, 0, 0, false, 0));
    }

    // In the 910B's L0A they run along k.
    __aicore__ inline void LoadA(const Halves& to, const Halves& from) {
#if __NPU_ARCH__ == 2201
        AscendC::LoadData2DParams strip(0, TILE_K / FRACTAL, TILE_M / FRACTAL, 0, 0, false, 0);
        for (uint32_t row = 0; row < TILE_M; row += FRACTAL) {
            AscendC::LoadData(to[row * TILE_K], from[row * FRACTAL], strip);
        }
#else
        Load(to, from, TILE_M);
#endif
    }

    AscendC::GlobalTensor<half> aGm, bGm;
    AscendC::GlobalTensor<float> cGm;
};

// For the host.
inline float Product(const half* a, const half* b, size_t element) {
    float sum = 0;
    for (uint32_t k = 0; k < K; ++k) sum += float(a[element / N * K + k]) * float(b[element % N * K + k]);
    return sum;
}
