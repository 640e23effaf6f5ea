// A libnvidia-ml with three cards whose index, PCI address and minor number each give a different order, as they can on
// real machines. A file in the directory that FAKE_NVML names, called `driver` or as a card's UUID, says how that is:
//   busy, missing, hung, shared (it has no memory of its own), mig (it has two instances), or an error's number.
// As with the real one, a card that is lost (15) gives no handle, and one with another error still says what it is.
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

namespace {

constexpr int not_supported = 3;
constexpr int not_found = 6;
constexpr int insufficient_size = 7;
constexpr int gpu_is_lost = 15;

struct Card {
  const char* uuid;
  unsigned bus;
  unsigned minor;
  unsigned instance = 0;
};

constexpr std::array cards{Card{"GPU-bbbb", 0x81, 0}, Card{"GPU-cccc", 0xc1, 1}, Card{"GPU-aaaa", 0x3b, 5}};
constexpr std::array instances{Card{"MIG-1111", 0, 0, 1}, Card{"MIG-2222", 0, 0, 2}};

std::string state_of(const char* name) {
  const char* directory = std::getenv("FAKE_NVML");
  std::string state;
  if (directory != nullptr) {
    std::ifstream{std::string{directory} + "/" + name} >> state;
  }
  return state;
}

int error_of(const char* name) {
  while (state_of(name) == "hung") {
    std::this_thread::sleep_for(std::chrono::milliseconds{20});
  }
  return static_cast<int>(std::strtol(state_of(name).c_str(), nullptr, 10));
}

bool is(const Card* card, const char* state) { return state_of(card->uuid) == state; }

std::vector<const Card*> present() {
  std::vector<const Card*> found;
  for (const Card& card : cards) {
    if (!is(&card, "missing")) {
      found.push_back(&card);
    }
  }
  return found;
}

template <class T>
int answer(T* place, T value, int error = 0) {
  if (error == 0) {
    *place = value;
  }
  return error;
}

int answer(char* place, unsigned size, const char* text) { return std::snprintf(place, size, "%s", text) < 0 ? 1 : 0; }

}  // namespace

extern "C" {

int nvmlInit_v2() { return error_of("driver"); }
int nvmlDeviceGetCount_v2(unsigned* count) { return answer<unsigned>(count, present().size()); }

int nvmlDeviceGetHandleByIndex_v2(unsigned index, const Card** card) {
  const std::vector<const Card*> found = present();
  if (index >= found.size()) {
    return gpu_is_lost;
  }
  return answer(card, found[index], error_of(found[index]->uuid) == gpu_is_lost ? gpu_is_lost : 0);
}

int nvmlDeviceGetMinorNumber(const Card* card, unsigned* minor) { return answer(minor, card->minor); }
int nvmlDeviceGetUUID(const Card* card, char* text, unsigned size) { return answer(text, size, card->uuid); }

int nvmlDeviceGetName(const Card* card, char* text, unsigned size) {
  return answer(text, size, card->instance != 0 ? "NVIDIA A30 MIG 2g.12gb" : "Quadro RTX 6000");
}

int nvmlDeviceGetPciInfo_v3(const Card* card, std::array<unsigned, 17>* info) {
  return answer(info, {0, 0, 0, 0, 0, card->bus});
}

int nvmlDeviceGetMemoryInfo(const Card* card, std::array<unsigned long long, 3>* memory) {
  const auto total = (card->instance != 0 ? 12ULL : 24ULL) << 30U;
  const auto used = is(card, "busy") ? 3ULL << 30U : 0;
  return answer(memory, {total, total - used, used}, is(card, "shared") ? not_supported : error_of(card->uuid));
}

int nvmlDeviceGetUtilizationRates(const Card* card, std::array<unsigned, 2>* rates) {
  const bool is_split = card->instance != 0 || is(card, "mig");
  return answer(rates, {is(card, "busy") ? 50U : 0U, 0}, is_split ? not_supported : error_of(card->uuid));
}

int nvmlDeviceGetComputeRunningProcesses_v2(const Card* card, unsigned* count, void* /*processes*/) {
  *count = is(card, "busy") ? 1 : 0;
  return *count > 0 ? insufficient_size : error_of(card->uuid);
}

int nvmlDeviceGetMigMode(const Card* card, unsigned* current, unsigned* /*pending*/) {
  return answer(current, 1U, is(card, "mig") ? 0 : not_supported);
}

int nvmlDeviceGetMaxMigDeviceCount(const Card* card, unsigned* count) {
  return answer(count, is(card, "mig") ? 4U : 0U);
}

int nvmlDeviceGetMigDeviceHandleByIndex(const Card* /*card*/, unsigned index, const Card** instance) {
  return index < instances.size() ? answer(instance, &instances.at(index)) : not_found;
}

int nvmlDeviceGetGpuInstanceId(const Card* instance, unsigned* id) { return answer(id, instance->instance); }
int nvmlDeviceGetComputeInstanceId(const Card* /*instance*/, unsigned* id) { return answer(id, 0U); }
}
