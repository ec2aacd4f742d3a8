#include "apps/gguf_inspect/problems.h"

#include <fmt/format.h>

#include <cstdio>

namespace quantlane {

Verdict report_problems(const InspectedModel& model) {
    std::fflush(stdout);
    for (const Error& cause : model.unsupported()) {
        fmt::print(stderr, "note: {}\n", cause.what());
    }
    for (const Error& fault : model.damage()) {
        fmt::print(stderr, "error: {}\n  {}\n", fault.what(), fault.remedy());
    }
    return model.damage().empty() ? Verdict::fine : Verdict::fault;
}

void write_problems(JsonWriter& json, std::initializer_list<const InspectedModel*> models) {
    for (const auto& [name, list] :
         {std::pair{"damage", &InspectedModel::damage}, std::pair{"not_decoded", &InspectedModel::unsupported}}) {
        json.key(name).begin_array();
        for (const InspectedModel* model : models) {
            for (const Error& problem : (model->*list)()) {
                json.value(problem.what());
            }
        }
        json.end();
    }
}

}  // namespace quantlane
