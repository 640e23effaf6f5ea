#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "common/model/error.h"
#include "master/etcd/calls.h"

namespace allot::etcd {

// Posts JSON to a path of the call's member, and returns the whole HTTP response.
using Post = std::function<Result<std::string>(std::string_view path, const std::string& json)>;

// Through the JSON gateway of etcd's API v3.
Result<Answer> carry_out(const Call& call, const Post& post);

}  // namespace allot::etcd
