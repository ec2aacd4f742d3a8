#include "tests/support/process.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <system_error>
#include <utility>

namespace quantlane::test {
namespace {

constexpr int could_not_start = 127;

void require(bool succeeded, const char* call) {
    if (!succeeded) {
        throw std::system_error(errno, std::generic_category(), call);
    }
}

std::FILE* open_terminal() {
    const int master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    require(master >= 0 && grantpt(master) == 0 && unlockpt(master) == 0, "posix_openpt");
    return fdopen(master, "r");
}

bool set_limit(int resource, std::optional<std::uint64_t> bytes) {
    const rlimit limit{bytes.value_or(0), bytes.value_or(0)};
    return !bytes || setrlimit(resource, &limit) == 0;
}

bool keep_to_this_cpu() {
    cpu_set_t cpus{};
    CPU_SET(sched_getcpu(), &cpus);
    return sched_setaffinity(0, sizeof cpus, &cpus) == 0;
}

bool apply(const ProcessOptions& options) {
    // A shell starts background jobs with SIGINT ignored, and exec would pass that on.
    std::signal(SIGINT, SIG_DFL);
    return (options.folder.empty() || chdir(options.folder.c_str()) == 0) &&
           set_limit(RLIMIT_FSIZE, options.file_size_limit) &&
           (!options.obey_permissions || geteuid() != 0 || prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE) == 0) &&
           (!options.one_cpu || keep_to_this_cpu());
}

std::string read_rest(std::FILE* file) {
    std::string text;
    std::array<char, 4096> buffer{};
    while (const std::size_t count = std::fread(buffer.data(), 1, buffer.size(), file)) {
        text.append(buffer.data(), count);
    }
    return text;
}

std::string read_all(std::FILE* file) {
    std::fseek(file, 0, SEEK_SET);
    return read_rest(file);
}

}  // namespace

Process::Process(std::vector<std::string> arguments, const ProcessOptions& options)
    : out_(std::tmpfile()), err_(options.terminal ? open_terminal() : std::tmpfile()) {
    require(out_ && err_, "tmpfile");
    std::vector<char*> pointers;
    pointers.reserve(arguments.size() + 1);
    for (std::string& argument : arguments) {
        pointers.push_back(argument.data());
    }
    pointers.push_back(nullptr);

    const int out = fileno(out_.get());
    const int err = options.terminal ? open(ptsname(fileno(err_.get())), O_WRONLY | O_NOCTTY) : dup(fileno(err_.get()));
    require(err >= 0, "open");

    id_ = fork();
    if (id_ == 0) {
        if (dup2(open("/dev/null", O_RDONLY), STDIN_FILENO) >= 0 && dup2(out, STDOUT_FILENO) >= 0 &&
            dup2(err, STDERR_FILENO) >= 0 && apply(options)) {
            execvp(pointers[0], pointers.data());
        }
        _exit(could_not_start);
    }
    close(err);
    require(id_ > 0, "fork");
}

Process::~Process() {
    if (id_ > 0) {
        kill(id_, SIGKILL);
        waitpid(id_, nullptr, 0);
    }
}

bool Process::running() const {
    siginfo_t info{};
    return id_ > 0 && waitid(P_PID, id_, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid == 0;
}

void Process::signal(int number) const {
    require(id_ > 0 && kill(id_, number) == 0, "kill");
}

ProcessResult Process::wait() {
    // A terminal holds little, so it is drained while the program runs.
    const bool terminal = isatty(fileno(err_.get())) != 0;
    const std::string shown = terminal ? read_rest(err_.get()) : "";

    int status = 0;
    rusage usage{};
    require(id_ > 0 && wait4(std::exchange(id_, 0), &status, 0, &usage) > 0, "wait4");
    return {.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
            .out = read_all(out_.get()),
            .err = terminal ? shown : read_all(err_.get()),
            .peak_memory = static_cast<std::uint64_t>(usage.ru_maxrss) * 1024};
}

ProcessResult run(std::vector<std::string> arguments, const ProcessOptions& options) {
    return Process(std::move(arguments), options).wait();
}

std::string program(const std::string& name) {
    return QUANTLANE_BIN_DIR "/" + name;
}

}  // namespace quantlane::test
