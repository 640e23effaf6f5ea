#include <map>

#include "client/library/objects.h"
#include "common/text/strings.h"
#include "gateway/api/route.h"

namespace allot::gateway {
namespace {

Json reference_to(std::string_view section, std::string_view name) {
  return Json::object({{"$ref", fmt::format("#/components/{}/{}", section, name)}});
}

Json content_of(const std::vector<Json::Member>& schemas) {
  return Json::object(transformed(schemas, [](const Json::Member& type) {
    return Json::Member{type.key, Json::object({{"schema", type.value}})};
  }));
}

struct Failure {
  std::string_view status;
  std::string_view meaning;
};

constexpr std::array failures{
    Failure{"400", "The request does not fit this document"},
    Failure{"401", "The token is missing, expired or revoked"},
    Failure{"403", "The token does not allow it, or came neither over TLS nor from this host"},
    Failure{"404", "There is no such thing"},
    Failure{"409", "The request fits this document, but a value cannot be understood or the cluster refuses it"},
    Failure{"413", "The body is too long"},
    Failure{"429", "There are too many requests or open streams; see Retry-After"},
    Failure{"431", "The address or the headers are too long"},
    Failure{"503", "The master or a node cannot be reached; with Retry-After, it is expected back"},
};

Json parameters_of(const Route& route) {
  std::vector<Json> all;
  const auto add = [&](const Input& input, std::string_view place) {
    all.push_back(Json::object({{"name", input.name},
                                {"in", place},
                                {"description", input.description},
                                {"required", input.need == Need::required},
                                {"schema", parameter_schema(input)}}));
  };
  if (route.path.contains("{id}")) {
    add({.name = "id", .description = "Such as 12, 12_3 or 12_[1-5]", .need = Need::required}, "path");
  } else if (route.path.contains("{name}")) {
    add({.name = "name", .need = Need::required}, "path");
  }
  std::ranges::for_each(route.query, [&](const Input& input) { add(input, "query"); });
  std::ranges::for_each(route.headers, [&](const Input& input) { add(input, "header"); });
  return all;
}

Json operation_of(const Route& route) {
  const Words statuses = transformed(route.statuses, [](int status) { return std::to_string(status); });
  auto responses = transformed(statuses, [&](const std::string& status) {
    return Json::Member{status, Json::object({{"description", "It is done"}, {"content", content_of(route.gives)}})};
  });
  for (const Failure& failure : failures) {
    responses.push_back({failure.status, reference_to("responses", failure.status)});
  }
  const std::string_view note = route.audience == Audience::users ? " It takes a user's token." : "";
  std::vector<Json::Member> members{{"operationId", route.name},
                                    {"description", route.description + std::string{note}},
                                    {"parameters", parameters_of(route)},
                                    {"responses", Json::object(responses)}};
  if (!route.body.empty()) {
    const bool is_needed =
        std::ranges::any_of(route.body, [](const Input& input) { return input.need != Need::optional; });
    members.push_back({"requestBody", Json::object({{"required", is_needed},
                                                    {"content", content_of(in_json(body_schema(route.body)))}})});
  }
  if (route.audience == Audience::everyone) {
    members.push_back({"security", Json::array({})});
  }
  return Json::object(members);
}

Json components() {
  const Json tally = JsonCoding<Counts>::type().json("Of several tasks: how many are in each state");
  const auto responses = transformed(failures, [](const Failure& failure) {
    return Json::Member{failure.status,
                        Json::object({{"description", failure.meaning}, {"content", content_of(one("Problem"))}})};
  });
  const Json bearer = Json::object(
      {{"type", "http"},
       {"scheme", "bearer"},
       {"description", "A user's, from `allot api-token`, or the read-only one of `allot dashboard --json`"}});
  return Json::object({{"schemas", Json::object({{"Job", object_schema(job_shape().properties(), {{"tasks", tally}})},
                                                 {"Why", why_shape().schema()},
                                                 {"Node", node_shape().schema()},
                                                 {"Share", share_shape().schema()},
                                                 {"Event", event_shape().schema()},
                                                 {"Booking", booking_shape().schema()},
                                                 {"Problem", problem_schema()}})},
                       {"responses", Json::object(responses)},
                       {"securitySchemes", Json::object({{"token", bearer}})}});
}

Json openapi_document() {
  const Words methods = transformed(all_routes(), [](const Route& route) { return lower(route.method); });
  std::map<std::string, std::vector<Json::Member>> by_path;
  for (std::size_t at = 0; at < methods.size(); ++at) {
    const Route& route = all_routes()[at];
    by_path[std::string{api_prefix} + route.path].push_back({methods[at], operation_of(route)});
  }
  const auto paths =
      transformed(by_path, [](const auto& entry) { return Json::Member{entry.first, Json::object(entry.second)}; });
  return Json::object({{"openapi", "3.1.0"},
                       {"info", Json::object({{"title", "allot"},
                                              {"version", ALLOT_VERSION},
                                              {"description", "Times are Unix seconds. Replies may gain keys."}})},
                       {"security", Json::array({Json::object({{"token", Json::array({})}})})},
                       {"paths", Json::object(paths)},
                       {"components", components()}});
}

}  // namespace

std::vector<Json::Member> in_json(Json schema) { return {{"application/json", std::move(schema)}}; }

std::vector<Json::Member> one(std::string_view component) { return in_json(reference_to("schemas", component)); }

std::vector<Json::Member> list_of(std::string_view component) {
  return in_json(JsonType{"array", false, {{"items", reference_to("schemas", component)}}}.json());
}

Route openapi_route() {
  return {.method = "GET",
          .path = "/openapi.json",
          .name = "describe",
          .description = "This document.",
          .audience = Audience::everyone,
          .gives = in_json(JsonType{"object"}.json()),
          .answer = [](RouteCall& /*call*/) {
            static const Json document = openapi_document();
            return reply_with(document);
          }};
}

}  // namespace allot::gateway
