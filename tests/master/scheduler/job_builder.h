#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "common/model/job.h"
#include "common/text/units.h"

namespace allot::test {

// job("amy").nodes(2).cpus(8).time(1h)
struct JobBuilder {
  User owner;
  JobRequest request;

  Part& part() { return request.demand.parts.back(); }
  JobBuilder& with(const std::function<void(JobBuilder&)>& change) {
    change(*this);
    return *this;
  }

  JobBuilder& cpus(std::int64_t each) { return set(part().cpus_per_task, Cpus{each}); }
  JobBuilder& tasks(std::uint32_t count) { return set(part().tasks, count); }
  JobBuilder& nodes(std::uint32_t count) {
    part().min_nodes = part().max_nodes = count;
    return tasks(count);
  }
  JobBuilder& per_node(std::uint32_t count) { return set(part().tasks_per_node, count); }
  JobBuilder& memory(const char* size) { return set(part().memory, parse_size(size).value()); }
  JobBuilder& scratch(const char* size) { return set(part().scratch, parse_size(size).value()); }
  JobBuilder& gpus(const char* amount, const char* model = "") {
    part().gpu_model = model;
    return set(part().gpus, parse_gpus(amount).value());
  }
  JobBuilder& on(const char* selector) { return set(part().selector, selector); }
  JobBuilder& whole_nodes() { return set(part().whole_nodes, true); }
  JobBuilder& and_part() {
    request.demand.parts.emplace_back();
    return *this;
  }

  JobBuilder& time(Duration limit) { return set(request.demand.time_limit, limit); }
  JobBuilder& queue(const char* name) { return append(request.demand.queues, name); }
  JobBuilder& tier(const char* name) { return set(request.demand.tier, name); }
  JobBuilder& spare() { return tier("spare"); }
  JobBuilder& module(const char* name) { return append(request.demand.modules, name); }
  JobBuilder& counted(const char* name, std::int64_t amount) { return set(request.demand.counted[name], amount); }
  JobBuilder& array(const std::string& indices) { return set(request.array, parse_array(indices).value()); }
  JobBuilder& account(const char* name) { return set(request.account, name); }
  JobBuilder& group(const char* name) { return append(owner.groups, name); }
  JobBuilder& priority(std::int32_t value) { return set(request.priority, value); }
  JobBuilder& held() { return set(request.hold, true); }
  JobBuilder& begin(Time when) { return set(request.begin, when); }
  JobBuilder& retries(std::uint32_t count) { return set(request.retries, count); }
  JobBuilder& no_requeue() { return set(request.requeue, false); }
  JobBuilder& name(const char* text) { return set(request.name, text); }
  JobBuilder& singleton() { return set(request.singleton, true); }
  JobBuilder& after(After kind, JobId other) { return append(request.dependencies, Dependency{{{kind, {other}}}}); }
  JobBuilder& or_after(After kind, JobId other) {
    return append(request.dependencies.back().any_of, Condition{kind, {other}});
  }

 private:
  JobBuilder& set(auto& field, const auto& value) {
    field = value;
    return *this;
  }
  JobBuilder& append(auto& list, const auto& value) {
    list.emplace_back(value);
    return *this;
  }
};

inline JobBuilder job(const std::string& user) {
  return {.owner = {.uid = Uid{static_cast<std::uint32_t>(std::hash<std::string>{}(user))}, .name = user}};
}

}  // namespace allot::test
