#pragma once

#include "worker/container/runtime.h"

namespace allot::worker {

struct HeldImage {
  LocalImage image;
  Fd in_use;  // keeps a fetched one in the cache
};

// What a URL names is fetched into the owner's cache, once however many jobs ask at the same time. That also removes
// the images there that have long been unused.
Result<HeldImage> obtain_image(const ContainerOrder& order, Runtime& runtime);

}  // namespace allot::worker
