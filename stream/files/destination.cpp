#include "stream/files/destination.h"

#include <filesystem>

#include "common/model/try.h"
#include "common/text/strings.h"
#include "stream/files/tree.h"

namespace allot::stream {
namespace {

struct Destination {
  std::string root;  // from the job's request
  std::string name;  // beneath that, and not to be trusted
};

bool is_folder(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored);
}

Result<Destination> destination_of(RunNames& names, const PutResult& result) {
  const std::string& name = result.entry.name;
  const auto unasked = [&] { return fail("the node sent {}, which the job did not ask for", in_quotes(name)); };
  if (result.pick >= names.transfer().fetch.size() || name.starts_with('/')) {
    return unasked();
  }
  const FetchedFiles& fetched = names.transfer().fetch[result.pick];
  const std::string source = TRY(names.expand(fetched.source));
  const std::string target =
      fetched.target == "." ? names.launch().directory + "/" : TRY(names.path_of(fetched.target));
  if (fetched.pick == Pick::matching || fetched.pick == Pick::new_files) {
    const bool is_asked = fetched.pick == Pick::matching ? PathGlob{source}.match(name) == PathGlob::Match::whole
                                                         : !name.contains('/') && !result.entry.is_folder;
    return is_asked ? Result<Destination>{Destination{target, name}} : unasked();
  }
  if (name.empty() && !result.entry.is_folder && (target.ends_with('/') || is_folder(target))) {
    return Destination{target, base_name(source)};
  }
  return target.ends_with('/') ? Destination{target, name}
                               : Destination{parent_of(target), beneath(base_name(target), name)};
}

}  // namespace

Result<std::optional<WholeFile>> begin_result(RunNames& names, const PutResult& result) {
  const Destination destination = TRY(destination_of(names, result));
  const Folder root = TRY(Folder::make(destination.root));
  if (result.entry.is_folder) {
    TRY(root.make_beneath(destination.name, result.entry.mode));
    return std::nullopt;
  }
  return std::optional{TRY(WholeFile::create(root, destination.name))};
}

}  // namespace allot::stream
