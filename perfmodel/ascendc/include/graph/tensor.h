// The host's shape of a tensor.
#pragma once

#include <vector>

#include "graph/types.h"

namespace ge {

class Shape {
public:
    Shape() = default;
    explicit Shape(const std::vector<int64_t>& dims) : dims(dims) {}

    std::vector<int64_t> GetDims() const { return dims; }
    size_t GetDimNum() const { return dims.size(); }
    int64_t GetDim(size_t axis) const { return axis < dims.size() ? dims[axis] : 0; }
    void SetDim(size_t axis, int64_t size) { dims.at(axis) = size; }
    int64_t GetShapeSize() const {
        int64_t size = !dims.empty();
        for (int64_t dim : dims) size *= dim;
        return size;
    }
    void perfmodel_put() const { perfmodel::put(perfmodel::Values(dims.data(), dims.size())); }

private:
    std::vector<int64_t> dims;
};

}  // namespace ge

namespace AscendC {
using TensorShape = ge::Shape;
using TensorDataType = ge::DataType;
}  // namespace AscendC
