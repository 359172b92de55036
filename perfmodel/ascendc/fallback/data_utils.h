// For a program that has been copied without the data_utils.h that lay beside it.
#pragma once

#include <cstdio>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <string>
#include <vector>

#include "acl/acl.h"

#define ERROR_LOG(format, ...) std::printf("[ERROR] " format "\n", ##__VA_ARGS__)
#define CHECK_ACL(call)                                                                     \
    do {                                                                                    \
        if (aclError code = (call)) ERROR_LOG("%s:%d: error %d", __FILE__, __LINE__, code); \
    } while (false)

// Programs seldom look at what these return, so a failure ends the run.
inline bool ReadFile(const std::string& path, size_t& bytes, void* buffer, size_t room, PERFMODEL_SITE) {
    bytes = perfmodel::ask(site, "ReadFile", path.c_str(), room)[0];
    return std::ifstream(path, std::ios::binary).read(static_cast<char*>(buffer), bytes).good();
}

inline bool WriteFile(const std::string& path, const void* buffer, size_t bytes, PERFMODEL_SITE) {
    perfmodel::ask(site, "WriteFile", path.c_str());
    return std::ofstream(path, std::ios::binary).write(static_cast<const char*>(buffer), bytes).flush().good();
}
