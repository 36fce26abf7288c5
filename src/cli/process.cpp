#include "cli/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <utility>

#include "cli/input/files.h"

#ifndef __linux__
extern "C" char** environ;  // POSIX has no header declare it.
#endif

namespace tranche::cli {
namespace {

constexpr std::array kInterrupts{SIGINT, SIGTERM, SIGHUP, SIGQUIT};

#ifdef __linux__
// In memory, since a container may have no folder that can be written.
std::FILE* openNameless() { return fdopen(memfd_create("output", MFD_CLOEXEC), "rb"); }
#else
std::FILE* openNameless() {
  std::FILE* file = std::tmpfile();
  if (file != nullptr) fcntl(fileno(file), F_SETFD, FD_CLOEXEC);
  return file;
}
#endif

Result<std::string> readBack(std::FILE* stream) {
  std::rewind(stream);
  return readStream(stream, nullptr);
}

}  // namespace

HeldSignals::HeldSignals() {
  sigset_t held;
  sigemptyset(&held);
  for (const int each : kInterrupts) sigaddset(&held, each);
  pthread_sigmask(SIG_BLOCK, &held, &before_);
}

HeldSignals::~HeldSignals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

bool HeldSignals::anyWaits() {
  sigset_t waiting;
  sigpending(&waiting);
  return std::ranges::any_of(kInterrupts,
                             [&](int each) { return sigismember(&waiting, each) == 1; });
}

Process::Process() : output_(openNameless(), std::fclose), errors_(openNameless(), std::fclose) {}

Process::Process(Process&& other) noexcept
    : id_(std::exchange(other.id_, 0)),
      output_(std::move(other.output_)),
      errors_(std::move(other.errors_)) {}

Process::~Process() {
  if (id_ == 0) return;
  kill(id_, SIGKILL);
  waitpid(id_, nullptr, 0);
}

Result<Process> Process::start(const std::vector<std::string>& command, Place place,
                               const std::string& folder) {
  Process process;
  if (!process.output_ || !process.errors_) return fail(std::strerror(errno));
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, fileno(process.output_.get()), STDOUT_FILENO);
  if (place == Place::kBackground) {
    posix_spawn_file_actions_adddup2(&actions, fileno(process.errors_.get()), STDERR_FILENO);
  }
  // What is piped to us is ours to read.
  if (place == Place::kBackground || !isatty(STDIN_FILENO)) {
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  }
  if (!folder.empty()) posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);  // The mask begins empty.
  pid_t id = 0;
  const int error = posix_spawnp(&id, words[0], &actions, &attributes, words.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return fail(std::strerror(error));
  process.id_ = id;
  return process;
}

Result<Finished> Process::wait() {
  const pid_t id = std::exchange(id_, 0);
  int status = 0;
  while (waitpid(id, &status, 0) < 0) {
    if (errno != EINTR) return fail(std::strerror(errno));
  }
  Finished finished{.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status)};
  TRANCHE_TRY(finished.output, readBack(output_.get()));
  TRANCHE_TRY(finished.errors, readBack(errors_.get()));
  output_.reset();
  return finished;
}

}  // namespace tranche::cli
