#include "client/dialects/slurm/submit/container_options.h"

#include <algorithm>

#include "client/library/containers.h"
#include "common/model/try.h"
#include "common/system/host.h"
#include "common/text/lists.h"
#include "common/text/strings.h"

namespace allot::slurm {
namespace {

// SRC[:DST[:FLAG+FLAG...]],... Of the flags only ro changes what a job can do.
Result<> add_pyxis_mounts(Container& container, const std::string& list) {
  for (const std::string& item : words(list, ",")) {
    Words fields = split(item, ':');
    if (fields.size() == 3) {
      const Words flags = words(lower(fields[2]), "+");
      fields[2] = std::ranges::count(flags, "ro") > 0 ? "ro" : "rw";
      for (const std::string& flag : flags) {
        if (std::ranges::count(words("ro rw bind rbind private rprivate slave rslave shared rshared"), flag) == 0) {
          return fail(
              {.cause = fmt::format("there is no flag {} of a mount", in_quotes(flag)), .remedy = "use ro or rw"});
        }
      }
    }
    container.mounts.push_back(TRY(parse_mount(join(fields, ":"))));
  }
  return {};
}

}  // namespace

Options ContainerOptions::table(std::optional<Container>& container) {
  const auto set = [&container](bool Container::* flag, bool value) {
    return effect([&container, flag, value](const Given&) {
      if (container || value) {
        container_of(container).*flag = value;
      }
    });
  };
  return section(
      "Containers",
      {
          honoured("--container-image", "[REGISTRY#]IMAGE[:TAG]|PATH", "Run in this image, or this SIF file or folder",
                   [&container](const Given& given) {
                     return store(container_of(container).image, parse_registry_image)(given);
                   }),
          honoured(
              "--container-mounts", "SRC[:DST[:ro]],...", "Show these files and folders of the node in it too",
              [&container](const Given& given) { return add_pyxis_mounts(container_of(container), given.value()); }),
          honoured("--container-workdir", "PATH", "Start there in it (default: the job's directory)",
                   [&container](const Given& given) { return store(container_of(container).directory)(given); }),
          honoured("--container-env", "NAME,...", "These variables keep their values, whatever the image sets",
                   effect([this](const Given& given) { extend(kept_variables_, words(given.value(), ",")); })),
          honoured("--container-mount-home", "", "Show your home in it, as by default",
                   set(&Container::without_home, false)),
          honoured("--no-container-mount-home", "", "Do not", set(&Container::without_home, true)),
          honoured("--container-entrypoint", "", "Give the command to the image's entrypoint",
                   set(&Container::entrypoint, true)),
          honoured("--no-container-entrypoint", "", "Do not, as by default", set(&Container::entrypoint, false)),
          honoured("--container-name", "NAME",
                   "Only beside an image: a job's steps with the same image and mounts share a container",
                   store(name_)),
          always("--container-readonly --no-container-remap-root", "",
                 "The image is read-only, and you are yourself in it"),
          warned("--container-writable", "", "the image is read-only; write to $TMPDIR or to a mount"),
          warned("--container-remap-root", "", "you are yourself in the container, and not root"),
          warned("--container-entrypoint-log", "", "the entrypoint writes to the job's output"),
          refused("--container-save", "PATH", "build the image with apptainer or podman"),
          refused("--container", "BUNDLE", "use --container-image"),
          refused("--container-id", "NAME", "use --container-image"),
      });
}

Result<> ContainerOptions::adjust(Context& context, const std::optional<Container>& container) const {
  if (!name_.empty() && (!container || container->image.empty())) {
    return fail({.cause = "--container-name alone finds no container", .remedy = "give its --container-image again"});
  }
  for (const std::string& name : kept_variables_) {
    keep_in_container(context, name);
  }
  return {};
}

std::vector<Given> container_options_from_environment(const std::optional<Container>& container) {
  const Container asked = container.value_or(Container{});
  std::vector<Given> given;
  const auto take = [&](const std::string& setting, bool is_open) {
    const std::string variable = "PYXIS_CONTAINER_" + upper(setting);
    if (const std::string value = environment_variable(variable.c_str()).value_or(""); is_open && !value.empty()) {
      given.push_back({.name = "--container-" + setting, .values = {value}, .origin = variable});
    }
  };
  take("image", asked.image.empty());
  if (!asked.image.empty() || !given.empty()) {
    take("mounts", asked.mounts.empty());
    take("workdir", asked.directory.empty());
  }
  return given;
}

}  // namespace allot::slurm
