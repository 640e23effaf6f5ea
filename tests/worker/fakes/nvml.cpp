// A libnvidia-ml with two cards whose index, PCI address and minor number each give a different order, as they can on
// real machines. A card is in use while the directory that FAKE_NVML_BUSY names has a file called as its UUID.
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <string>

namespace {

struct Card {
  const char* uuid;
  unsigned bus;
  unsigned minor;
};

constexpr std::array cards{Card{"GPU-bbbb", 0x81, 0}, Card{"GPU-aaaa", 0x3b, 5}};

bool busy(const Card* card) {
  const char* directory = std::getenv("FAKE_NVML_BUSY");
  return directory != nullptr && ::access((std::string{directory} + "/" + card->uuid).c_str(), F_OK) == 0;
}

template <class T>
int answer(T* place, T value) {
  *place = value;
  return 0;
}

int answer(char* place, unsigned size, const char* text) { return std::snprintf(place, size, "%s", text) < 0 ? 1 : 0; }

}  // namespace

extern "C" {

int nvmlInit_v2() { return 0; }
int nvmlShutdown() { return 0; }
int nvmlDeviceGetCount_v2(unsigned* count) { return answer<unsigned>(count, cards.size()); }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, const Card** card) { return answer(card, &cards.at(index)); }
int nvmlDeviceGetMinorNumber(const Card* card, unsigned* minor) { return answer(minor, card->minor); }
int nvmlDeviceGetUUID(const Card* card, char* text, unsigned size) { return answer(text, size, card->uuid); }
int nvmlDeviceGetName(const Card* /*card*/, char* text, unsigned size) { return answer(text, size, "Quadro RTX 6000"); }

int nvmlDeviceGetPciInfo_v3(const Card* card, std::array<unsigned, 17>* info) {
  return answer(info, {0, 0, 0, 0, 0, card->bus});
}

int nvmlDeviceGetMemoryInfo(const Card* card, std::array<unsigned long long, 3>* memory) {
  const auto used = busy(card) ? 3ULL << 30U : 0;
  return answer(memory, {24ULL << 30U, (24ULL << 30U) - used, used});
}

int nvmlDeviceGetUtilizationRates(const Card* card, std::array<unsigned, 2>* rates) {
  return answer(rates, {busy(card) ? 50U : 0U, 0});
}

int nvmlDeviceGetComputeRunningProcesses_v2(const Card* card, unsigned* count, void* /*processes*/) {
  constexpr int insufficient_size = 7;
  *count = busy(card) ? 1 : 0;
  return busy(card) ? insufficient_size : 0;
}
}
