#include "client/library/shape.h"

namespace allot {

Json JsonType::json(std::string_view description) const {
  std::vector<Json::Member> members{{"type", may_be_null ? Json::array({name, "null"}) : Json(name)}};
  extend(members, keywords);
  if (!description.empty()) {
    members.push_back({"description", description});
  }
  return Json::object(members);
}

Json object_schema(const std::vector<Json::Member>& always, const std::vector<Json::Member>& sometimes) {
  std::vector<Json::Member> all = always;
  extend(all, sometimes);
  return Json::object(
      {{"type", "object"}, {"properties", Json::object(all)}, {"required", transformed(always, &Json::Member::key)}});
}

}  // namespace allot
