#pragma once

#include <string>

#include "common/model/error.h"

// By the node's curl, with the job's environment.
namespace allot::stream {

Result<> download(const std::string& url, int file);
Result<> upload(int file, const std::string& url);
// With the name escaped.
std::string url_beneath(const std::string& url, std::string_view name);

}  // namespace allot::stream
