#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "formats/error.h"
#include "tests/support/catch.h"

namespace quantlane::test {

// Checks that `action` throws an Error with a remedy, and that its message and remedy hold each of `words`.
template <class Action>
void check_refused(Action action, std::initializer_list<std::string_view> words) {
    try {
        action();
    } catch (const Error& error) {
        const std::string message = error.what() + ("\n" + error.remedy());
        CHECK(!error.remedy().empty());
        for (const std::string_view word : words) {
            INFO("looking for '" << word << "' in: " << message);
            CHECK(message.find(word) != std::string::npos);
        }
        return;
    }
    FAIL_CHECK("nothing was refused");
}

}  // namespace quantlane::test
