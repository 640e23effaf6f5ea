#include "worker/host/device_filter.h"

#include <linux/bpf.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstddef>
#include <vector>

namespace allot::worker {
namespace {

constexpr std::uint8_t verdict_register = BPF_REG_0;
constexpr std::uint8_t type_register = BPF_REG_2;
constexpr std::uint8_t major_register = BPF_REG_3;
constexpr std::uint8_t minor_register = BPF_REG_4;

bpf_insn load_field(std::uint8_t target, std::size_t offset) {
  return {.code = BPF_LDX | BPF_W | BPF_MEM, .dst_reg = target, .src_reg = BPF_REG_1, .off = std::int16_t(offset)};
}

bpf_insn skip_unless_equal(std::uint8_t source, std::uint32_t value, std::int16_t count) {
  return {.code = BPF_JMP | BPF_JNE, .dst_reg = source, .off = count, .imm = static_cast<std::int32_t>(value)};
}

void add_verdict(std::vector<bpf_insn>& program, bool allow) {
  program.push_back({.code = BPF_ALU64 | BPF_MOV, .dst_reg = verdict_register, .imm = allow ? 1 : 0});
  program.push_back({.code = BPF_JMP | BPF_EXIT});
}

std::vector<bpf_insn> denying_program(std::span<const Device> devices) {
  std::vector<bpf_insn> program{
      load_field(type_register, offsetof(bpf_cgroup_dev_ctx, access_type)),
      {.code = BPF_ALU | BPF_AND, .dst_reg = type_register, .imm = 0xffff},
      load_field(major_register, offsetof(bpf_cgroup_dev_ctx, major)),
      load_field(minor_register, offsetof(bpf_cgroup_dev_ctx, minor)),
  };
  for (const auto& device : devices) {
    program.push_back(skip_unless_equal(type_register, BPF_DEVCG_DEV_CHAR, 4));
    program.push_back(skip_unless_equal(major_register, device.major_number, 3));
    program.push_back(skip_unless_equal(minor_register, device.minor_number, 2));
    add_verdict(program, false);
  }
  add_verdict(program, true);
  return program;
}

int call_bpf(bpf_cmd command, bpf_attr& attributes) {
  return static_cast<int>(::syscall(SYS_bpf, command, &attributes, sizeof attributes));
}

// The kernel refuses a request in which any unused byte is set.
bpf_attr blank_attributes() {
  bpf_attr attributes;
  std::fill_n(reinterpret_cast<char*>(&attributes), sizeof attributes, 0);
  return attributes;
}

}  // namespace

Result<> deny_devices(const Cgroup& group, std::span<const Device> devices) {
  const auto instructions = denying_program(devices);
  auto load = blank_attributes();
  load.prog_type = BPF_PROG_TYPE_CGROUP_DEVICE;
  load.insns = reinterpret_cast<std::uintptr_t>(instructions.data());
  load.insn_cnt = instructions.size();
  load.license = reinterpret_cast<std::uintptr_t>("");
  const Fd program{call_bpf(BPF_PROG_LOAD, load)};
  if (!program) {
    return fail_errno("load", "a device filter");
  }
  auto attach = blank_attributes();
  attach.target_fd = group.fd();
  attach.attach_bpf_fd = program.get();
  attach.attach_type = BPF_CGROUP_DEVICE;
  attach.attach_flags = BPF_F_ALLOW_MULTI;
  if (call_bpf(BPF_PROG_ATTACH, attach) != 0) {
    return fail_errno("attach a device filter to", group.path());
  }
  return {};
}

}  // namespace allot::worker
