// The host's runtime. Everything is synchronous: a launch or a copy is over when its call returns.
#pragma once

#include <vector>

#include "perfmodel/language.h"

using aclError = int;
using aclrtStream = void*;
using aclrtContext = void*;
using aclrtEvent = void*;
using aclFloat16 = uint16_t;

constexpr aclError ACL_SUCCESS = 0, ACL_ERROR_NONE = 0, ACL_ERROR_INVALID_PARAM = 100000;
constexpr uint32_t ACL_EVENT_SYNC = 1, ACL_EVENT_TIME_LINE = 8;

enum aclrtMemMallocPolicy { ACL_MEM_MALLOC_HUGE_FIRST, ACL_MEM_MALLOC_HUGE_ONLY, ACL_MEM_MALLOC_NORMAL_ONLY };
enum aclrtLastErrLevel { ACL_RT_THREAD_LEVEL };
PERFMODEL_ENUM(enum, aclrtMemcpyKind, ACL_MEMCPY_HOST_TO_HOST, ACL_MEMCPY_HOST_TO_DEVICE, ACL_MEMCPY_DEVICE_TO_HOST,
               ACL_MEMCPY_DEVICE_TO_DEVICE, ACL_MEMCPY_DEFAULT)
PERFMODEL_ENUM(enum, aclrtDevAttr, ACL_DEV_ATTR_AICORE_CORE_NUM = 101, ACL_DEV_ATTR_CUBE_CORE_NUM,
               ACL_DEV_ATTR_VECTOR_CORE_NUM = 201)

namespace perfmodel {

// Streams, contexts and events have no state, so any handle but null will do.
inline aclError make_handle(void** handle) {
    *handle = &block_idx;
    return ACL_SUCCESS;
}

inline uintptr_t number(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

}  // namespace perfmodel

inline aclError aclInit(const char*) { return ACL_SUCCESS; }
inline aclError aclFinalize() { return ACL_SUCCESS; }
inline aclError aclrtSetDevice(int32_t) { return ACL_SUCCESS; }
inline aclError aclrtResetDevice(int32_t) { return ACL_SUCCESS; }
inline aclError aclrtGetDevice(int32_t* device) { return *device = 0, ACL_SUCCESS; }
inline aclError aclrtGetDeviceCount(uint32_t* count) { return *count = 1, ACL_SUCCESS; }
inline aclError aclrtSynchronizeDevice() { return ACL_SUCCESS; }
inline aclError aclrtGetLastError(aclrtLastErrLevel) { return ACL_SUCCESS; }
inline const char* aclGetRecentErrMsg() { return nullptr; }
inline const char* aclrtGetSocName() { return __NPU_ARCH__ == 3510 ? "Ascend950" : "Ascend910B"; }
inline aclError aclrtGetDeviceInfo(uint32_t, aclrtDevAttr attribute, int64_t* value, PERFMODEL_SITE) {
    *value = perfmodel::ask(site, "aclrtGetDeviceInfo", attribute)[0];
    return ACL_SUCCESS;
}

inline aclError aclrtCreateContext(aclrtContext* context, int32_t) { return perfmodel::make_handle(context); }
inline aclError aclrtGetCurrentContext(aclrtContext* context) { return perfmodel::make_handle(context); }
inline aclError aclrtSetCurrentContext(aclrtContext) { return ACL_SUCCESS; }
inline aclError aclrtDestroyContext(aclrtContext) { return ACL_SUCCESS; }
inline aclError aclrtGetHardwareSyncAddr(void** address) { return perfmodel::make_handle(address); }
inline aclError aclrtCreateStream(aclrtStream* stream) { return perfmodel::make_handle(stream); }
inline aclError aclrtSynchronizeStream(aclrtStream) { return ACL_SUCCESS; }
inline aclError aclrtSynchronizeStreamWithTimeout(aclrtStream, int32_t) { return ACL_SUCCESS; }
inline aclError aclrtDestroyStream(aclrtStream) { return ACL_SUCCESS; }
inline aclError aclrtCreateEvent(aclrtEvent* event) { return perfmodel::make_handle(event); }
inline aclError aclrtCreateEventExWithFlag(aclrtEvent* event, uint32_t) { return perfmodel::make_handle(event); }
inline aclError aclrtRecordEvent(aclrtEvent, aclrtStream) { return ACL_SUCCESS; }
inline aclError aclrtStreamWaitEvent(aclrtStream, aclrtEvent) { return ACL_SUCCESS; }
inline aclError aclrtSynchronizeEvent(aclrtEvent) { return ACL_SUCCESS; }
inline aclError aclrtEventElapsedTime(float* milliseconds, aclrtEvent, aclrtEvent, PERFMODEL_SITE) {
    perfmodel::issue(site, "aclrtEventElapsedTime");
    return *milliseconds = 0, ACL_SUCCESS;
}
inline aclError aclrtDestroyEvent(aclrtEvent) { return ACL_SUCCESS; }

inline aclError aclrtMalloc(void** pointer, size_t bytes, aclrtMemMallocPolicy, PERFMODEL_SITE) {
    *pointer = bytes ? perfmodel::ask(site, "aclrtMalloc", bytes).as<void*>() : nullptr;
    return bytes ? ACL_SUCCESS : ACL_ERROR_INVALID_PARAM;
}
inline aclError aclrtFree(void* pointer, PERFMODEL_SITE) {
    perfmodel::ask(site, "aclrtFree", perfmodel::number(pointer));
    return pointer ? ACL_SUCCESS : ACL_ERROR_INVALID_PARAM;
}
// The runtime gives whole pages, so a program that overruns one a little works there.
namespace perfmodel {
inline std::vector<void*> host_blocks;
}  // namespace perfmodel

inline aclError aclrtMallocHost(void** pointer, size_t bytes) {
    *pointer = bytes ? std::calloc(bytes / 4096 + 1, 4096) : nullptr;
    if (!*pointer) return ACL_ERROR_INVALID_PARAM;
    return perfmodel::host_blocks.push_back(*pointer), ACL_SUCCESS;
}
inline aclError aclrtFreeHost(void* pointer) {
    for (void*& block : perfmodel::host_blocks) {
        if (block != pointer) continue;
        block = perfmodel::host_blocks.back();
        return perfmodel::host_blocks.pop_back(), std::free(pointer), ACL_SUCCESS;
    }
    return ACL_ERROR_INVALID_PARAM;
}

inline aclError aclrtMemcpy(void* to, size_t room, const void* from, size_t bytes, aclrtMemcpyKind kind,
                            PERFMODEL_SITE) {
    perfmodel::ask(site, "aclrtMemcpy", perfmodel::number(to), room, perfmodel::number(from), bytes, kind);
    if (bytes > room || !to || !from) return ACL_ERROR_INVALID_PARAM;
    return std::memmove(to, from, bytes), ACL_SUCCESS;
}
inline aclError aclrtMemcpyAsync(void* to, size_t room, const void* from, size_t bytes, aclrtMemcpyKind kind,
                                 aclrtStream, PERFMODEL_SITE) {
    return aclrtMemcpy(to, room, from, bytes, kind, site);
}
inline aclError aclrtMemset(void* to, size_t room, int32_t byte, size_t bytes, PERFMODEL_SITE) {
    perfmodel::ask(site, "aclrtMemset", perfmodel::number(to), room, bytes);
    if (bytes > room || !to) return ACL_ERROR_INVALID_PARAM;
    return std::memset(to, byte, bytes), ACL_SUCCESS;
}
inline aclError aclrtMemsetAsync(void* to, size_t room, int32_t byte, size_t bytes, aclrtStream, PERFMODEL_SITE) {
    return aclrtMemset(to, room, byte, bytes, site);
}

inline float aclFloat16ToFloat(aclFloat16 bits) { return __builtin_bit_cast(half, bits); }
inline aclFloat16 aclFloatToFloat16(float value) { return __builtin_bit_cast(aclFloat16, static_cast<half>(value)); }
