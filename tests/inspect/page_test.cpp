// The page of `compare --html`, in a real browser.
#include <unistd.h>

#include "tests/inspect/inspector.h"
#include "tests/support/catch.h"

namespace quantlane::test {
namespace {

Words texts_of(const Json& array) {
    Words texts;
    for (const Json& element : array) {
        texts.emplace_back(element.text());
    }
    return texts;
}

// Opens page.html with page_probe.js at its end. Nothing is returned without Chromium.
Json seen_in_chromium(const Inspector& inspector) {
    write_file(inspector / "probed.html", read_file(inspector / "page.html") + "<script>" +
                                              read_file(QUANTLANE_SOURCE_DIR "/tests/inspect/page_probe.js") +
                                              "</script>");
    const std::string folder = inspector.path();
    // The browser keeps to this folder: no network, no desktop bus, and none of the user's settings.
    Words command{"env",
                  "HOME=" + folder,
                  "DBUS_SESSION_BUS_ADDRESS=disabled:",
                  "DBUS_SYSTEM_BUS_ADDRESS=disabled:",
                  "timeout",
                  "120",
                  "chromium",
                  "--headless",
                  "--disable-gpu",
                  "--disable-background-networking",
                  "--disable-component-update",
                  "--no-proxy-server",
                  "--host-resolver-rules=MAP * ~NOTFOUND",
                  "--user-data-dir=" + folder + "/profile",
                  "--dump-dom",
                  "file://" + folder + "/probed.html"};
    if (geteuid() == 0) {
        command.emplace_back("--no-sandbox");  // Root cannot start it otherwise.
    }
    const ProcessResult result = run(command);
    if (result.status == 127) {
        return {};
    }
    CAPTURE(result.out, result.err);
    const std::size_t start = result.out.find("{\"seen\":");
    REQUIRE(start != std::string::npos);
    return Json::parse(result.out.substr(start, result.out.rfind('}') + 1 - start), "the page")["seen"];
}

TEST_CASE("markup from a file stays text in the page, whose heat map and table follow the errors", "[browser]") {
    const std::string role = R"("><img src=x onerror="injected=1">&lt;)";
    const std::string value = "</td><script>injected=1</script><!--";
    const std::string key = "<b class='injected'>";
    const Words worst_first{"blk.2.attn_q.weight", "blk.3." + role, "blk.10.attn_q.weight"};
    std::vector<StoredTensor> tensors;
    for (const int place : {1, 2, 0}) {
        tensors.push_back({worst_first[place], {1}, 0, bytes_of<float>({1})});
    }
    const Inspector inspector(gguf_of(tensors));
    // As text, the errors 9.00e-02, 4.00e-04 and 1.00e+00 would sort in another order.
    tensors[0].bytes = bytes_of<float>({1.3F});
    tensors[1].bytes = bytes_of<float>({1.02F});
    tensors[2].bytes = bytes_of<float>({2});
    Metadata metadata;
    metadata.set(key, value);
    write_file(inspector / "<img>.gguf", gguf_of(tensors, metadata));
    for (const char* other : {"m.gguf", "<img>.gguf"}) {  // The second page replaces the first.
        inspector.run_program("gguf-inspect", {"compare", "m.gguf", other, "--html", "page.html"});
    }
    for (const std::string& markup : {std::string("<img"), key, value}) {
        CHECK(read_file(inspector / "page.html").find(markup) == std::string::npos);
    }

    const Json seen = seen_in_chromium(inspector);
    if (!seen) {
        WARN("skipped: the page was not opened, since chromium is not on PATH");
        return;
    }
    CHECK(seen["injected"].count() == 0);
    CHECK(seen["links"].count() == 0);
    CHECK(texts_of(seen["keys"]) == Words{key, "absent", "string \"" + value + "\""});
    CHECK(texts_of(seen["roles"]) == Words{"layer", role, "attn_q"});
    CHECK(texts_of(seen["darkest_first"]) == worst_first);
    CHECK(texts_of(seen["worst_first"]) == worst_first);
    CHECK(texts_of(seen["best_first"]) == Words(worst_first.rbegin(), worst_first.rend()));
    CHECK(texts_of(seen["by_name"]) == worst_first);
}

}  // namespace
}  // namespace quantlane::test
