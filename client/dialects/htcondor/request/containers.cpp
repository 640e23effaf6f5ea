#include "client/library/containers.h"

#include "client/dialects/htcondor/description/placeholders.h"
#include "client/dialects/htcondor/request/proc.h"
#include "common/model/container_names.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/text/strings.h"

// The container and docker universes.
namespace allot::htcondor {

Options ProcBuilder::container_commands() {
  const auto text_of = [this](const Given& given) -> Result<std::string> {
    if (given.value().starts_with('"')) {
      return TRY(value_of(given.value())).text();
    }
    return without_placeholders(given.value());
  };
  const auto image = [this, text_of](std::string_view usual_prefix) -> Handler {
    return [this, text_of, usual_prefix](const Given& given) -> Result<> {
      std::string text = TRY(text_of(given));
      text = is_url(text) ? text : std::string{usual_prefix} + text;
      // Such a URL is of a file, which comes as the inputs do.
      if (const std::string plain = lower(text); plain.starts_with("http://") || plain.starts_with("https://")) {
        proc_.image_url = text;
        text = "./" + base_name(text);
      }
      container_of(proc_.job.launch.container).image = TRY(parse_image(text));
      proc_.needs_image = proc_.needs_image || given.name != "my.singularityimage";  // they imply the universe
      return {};
    };
  };
  return {
      honoured("container_image my.singularityimage", "IMAGE", "Run in this SIF file, folder or docker://NAME",
               image("")),
      honoured("docker_image", "NAME", "Run in this image of a registry", image("docker://")),
      honoured("container_target_dir", "DIRECTORY", "Where the job's directory is in the container",
               [this, text_of](const Given& given) -> Result<> {
                 proc_.container_target = TRY(text_of(given));
                 return {};
               }),
      labelled("transfer_container", "BOOLEAN", "An image with a relative path is sent if the job's files are",
               "transfer_container"),
      labelled("docker_override_entrypoint", "BOOLEAN", "An executable always takes the entrypoint's place",
               "docker_override_entrypoint"),
      unheeded("docker_network_type", "TYPE", "a container has its node's network", "docker_network_type", "host"),
      unheeded("docker_pull_policy", "POLICY", "an image that the node has is not fetched again", "docker_pull_policy"),
      warned("container_service_names", "NAME,...", "a container has its node's ports; see `allot forward`"),
  };
}

Result<> ProcBuilder::place_in_container() {
  Invocation& run = proc_.run;
  std::optional<Container>& container = proc_.job.launch.container;
  if (!container) {
    return proc_.needs_image ? fail("this universe needs container_image or docker_image") : Result<>{};
  }
  if (run.on_every_node) {
    return fail(
        {.cause = "a parallel job cannot have a container", .remedy = "use `allot submit --nodes N --container`"});
  }
  if (run.executable.empty()) {
    run.executable = container_entrypoint;
  }
  // In these universes an absolute path is the image's, and so is a name that no file here has.
  const bool is_bare =
      !run.executable.contains('/') && !has_placeholders(run.executable) && !path_exists(run.executable);
  const bool is_images = proc_.needs_image && (run.executable.starts_with('/') || is_bare) &&
                         !macros_.definitions().contains("transfer_executable");
  if (is_images || run.executable == container_entrypoint) {
    proc_.transfers_executable = false;
  }
  if (!proc_.image_url.empty()) {
    run.inputs.push_back(proc_.image_url);
  }
  if (!proc_.container_target.empty()) {
    container->directory = proc_.container_target;
    container->mounts.push_back({.from = ".", .to = proc_.container_target});
  }
  return {};
}

}  // namespace allot::htcondor
