#pragma once

#include <sys/types.h>

#include <csignal>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <string>
#include <vector>

#include "base/result.h"

namespace tranche::cli {

struct Finished {
  int status = 0;  ///< As in a shell, 128 plus the number of a signal that ended it.
  std::string output;
  std::string errors;
};

/// Keeps the signals that would end the program waiting for as long as it lives, so that work can
/// be finished or cleaned up first. Other programs that are started meanwhile still get them.
class HeldSignals {
 public:
  HeldSignals();
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals();

  static bool anyWaits();

 private:
  sigset_t before_{};
};

/// A program from the PATH, running with our environment and without a shell. Its output collects
/// in files with no name, so several can run at once and none waits for a reader.
class Process {
 public:
  /// In the foreground it writes to our stderr and reads our terminal, as a login may need to.
  enum class Place : std::uint8_t { kForeground, kBackground };

  /// It runs in `folder`, or else in ours.
  static Result<Process> start(const std::vector<std::string>& command, Place place,
                               const std::string& folder = {});

  Process(Process&& other) noexcept;
  Process& operator=(Process&&) = delete;
  /// Ends the program if nobody has waited for it.
  ~Process();

  Result<Finished> wait();

 private:
  using Stream = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

  Process();

  pid_t id_ = 0;
  Stream output_;
  Stream errors_;
};

}  // namespace tranche::cli
