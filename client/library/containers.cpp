#include "client/library/containers.h"

#include <algorithm>

#include "client/library/context.h"
#include "common/model/container_names.h"
#include "common/system/files.h"
#include "common/text/pattern.h"
#include "common/text/strings.h"

namespace allot {

Container& container_of(std::optional<Container>& container) { return container ? *container : container.emplace(); }

Result<std::string> parse_image(std::string_view text) {
  const std::string image{trim(text)};
  const std::size_t colon = image.find("://");
  const std::string scheme = colon == std::string::npos ? "" : lower(image.substr(0, colon));
  const std::string rest = colon == std::string::npos ? image : image.substr(colon + 3);
  const bool is_path = colon == std::string::npos || scheme == "file";
  const bool is_fetched = scheme == "docker" || scheme == "oras" || scheme == "library";
  if (rest.empty() || (!is_path && (!is_fetched || words(rest).size() != 1))) {
    return fail({.cause = fmt::format("{} is not an image", in_quotes(text)),
                 .remedy = "give a SIF file, a folder, or docker://NAME"});
  }
  if (is_path && rest.contains(':') && !rest.starts_with('/') && !rest.starts_with('.') && !path_exists(rest)) {
    return fail({.cause = fmt::format("there is no file {}", in_quotes(rest)),
                 .remedy = fmt::format("for an image in a registry, write docker://{}", printable(rest))});
  }
  return is_path ? rest : fmt::format("{}://{}", scheme, rest);
}

Result<std::string> parse_registry_image(std::string_view text) {
  std::string name{trim(text)};
  if (const std::string_view prefix = "docker://"; lower(name).starts_with(prefix)) {
    name.erase(0, prefix.size());
  } else if (const std::string plain = lower(name); name.empty() || is_url(name) || name.starts_with('/') ||
                                                    name.starts_with('.') || name.ends_with('/') ||
                                                    plain.ends_with(".sif") || plain.ends_with(".sqsh")) {
    return parse_image(name);
  }
  if (const std::size_t mark = name.find('#'); mark != std::string::npos) {
    name[mark] = '/';
    if (const std::size_t user = name.find('@'); user < mark) {  // the runtime's own login counts
      name.erase(0, user + 1);
    }
  }
  return parse_image("docker://" + name);
}

Result<Mount> parse_mount(std::string_view text) {
  const std::vector<std::string> fields = split(trim(text), ':');
  const std::string mode = fields.size() == 3 ? lower(fields[2]) : "rw";
  const std::string to = fields.size() > 1 ? fields[1] : "";
  if (fields.empty() || fields.size() > 3 || fields[0].empty() || (mode != "ro" && mode != "rw") ||
      (!to.empty() && !to.starts_with('/'))) {
    return fail({.cause = fmt::format("{} is not FROM[:TO[:ro]], with an absolute TO", in_quotes(text)),
                 .remedy = "for example /data:/mnt/data:ro"});
  }
  return Mount{.from = fields[0], .to = to, .read_only = mode == "ro"};
}

void note_image_kind(Container& container, const std::string& directory) {
  std::string& image = container.image;
  if (!image.empty() && !is_url(image) && !image.ends_with('/') && path_exists(path_from(directory, image) + "/.")) {
    image += '/';
  }
}

void locate_image(Launch& launch) {
  if (!launch.container) {
    return;
  }
  note_image_kind(*launch.container, launch.directory);
  std::string& image = launch.container->image;
  if (!launch.transfer || launch.transfer->in_place || image.empty() || image.starts_with('/') || is_url(image)) {
    return;
  }
  const bool is_folder = image.ends_with('/');
  const std::string source = image.substr(0, image.find_last_not_of('/') + 1);
  const std::string name = base_name(source);
  if (std::vector<SentFile>& sent = launch.transfer->send;
      std::ranges::count(sent, pattern_literal(name), &SentFile::name) == 0) {
    sent.push_back({.source = pattern_literal(source), .name = pattern_literal(name)});
  }
  image = is_folder ? name + '/' : name;
}

void keep_in_container(Context& context, std::string_view name) {
  std::vector<std::string> names = words(find_variable(context, container_kept_variables).value_or(""), ",");
  if (std::ranges::count(names, name) == 0) {
    names.emplace_back(name);
    set_variable(context, container_kept_variables, join(names, ","));
  }
}

}  // namespace allot
