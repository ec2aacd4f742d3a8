#pragma once

#include <span>

#include "lib/edit/key_editor.h"
#include "lib/edit/rewrite.h"

namespace quantlane {

struct EditReport {
    std::span<const KeyChange> changes;
    std::span<const RewrittenFile> files;
    bool dry_run = false;
};

void print_summary(const EditReport& report);
void print_json(const EditReport& report);

}  // namespace quantlane
