#include "cli/rewrite.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#ifdef __APPLE__
#include <copyfile.h>
#else
#include <linux/limits.h>
#include <sys/xattr.h>
#endif

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <deque>
#include <filesystem>
#include <string>
#include <vector>

#include "base/text.h"
#include "cli/process.h"
#include "document/limits.h"
#include "gitops/kustomize.h"
#include "host/files/descriptor.h"
#include "host/files/files.h"

namespace tranche::cli {
namespace {

using host::files::Descriptor;

/// Makes `content` all that an open file holds. On failure, errno says why.
bool fillFile(const Descriptor& file, std::string_view content) {
  return file.writeAll(content) && ::ftruncate(file.get(), std::ssize(content)) == 0 &&
         ::fsync(file.get()) == 0;
}

#ifdef __APPLE__
/// Gives `copy` the owner, group, mode, access control list and extended attributes of `original`.
bool copyFileMetadata(const std::string& original, const struct stat& status,
                      const std::string& copy) {
  return ::chown(copy.c_str(), status.st_uid, status.st_gid) == 0 &&
         ::copyfile(original.c_str(), copy.c_str(), nullptr, COPYFILE_ACL | COPYFILE_XATTR) == 0 &&
         ::chmod(copy.c_str(), status.st_mode & 07777) == 0;
}
#else
/// By name. Access control lists and SELinux labels are among them.
api::ByName<std::string> extendedAttributesOf(const std::string& path) {
  const auto filled = [](const std::string& buffer, ssize_t size) {
    return buffer.substr(0, std::max<ssize_t>(size, 0));
  };
  std::string buffer(XATTR_SIZE_MAX, '\0');
  const std::string names = filled(buffer, ::listxattr(path.c_str(), buffer.data(), buffer.size()));
  api::ByName<std::string> attributes;
  for (const std::string_view each : split(names, '\0')) {
    if (each.empty()) continue;
    const std::string name(each);
    attributes[name] =
        filled(buffer, ::getxattr(path.c_str(), name.c_str(), buffer.data(), buffer.size()));
  }
  return attributes;
}

/// Gives `copy` the owner, group, mode and extended attributes of `original`, if we may.
bool copyFileMetadata(const std::string& original, const struct stat& status,
                      const std::string& copy) {
  if (::chown(copy.c_str(), status.st_uid, status.st_gid) != 0) return false;
  const api::ByName<std::string> wanted = extendedAttributesOf(original);
  for (const auto& [name, value] : wanted) {
    ::setxattr(copy.c_str(), name.c_str(), value.data(), value.size(), 0);
  }
  // The comparison also finds what the copy has inherited from its folder.
  return ::chmod(copy.c_str(), status.st_mode & 07777) == 0 && extendedAttributesOf(copy) == wanted;
}
#endif

/// A file's next content, on the disk beside it until it is committed or dropped.
class StagedFile {
 public:
  explicit StagedFile(const migrate::MigratedFile& file) : file_(file) {}
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;
  ~StagedFile() {
    if (!temporary_.empty()) ::unlink(temporary_.c_str());
  }

  Result<> stage() {
    std::error_code error;
    target_ = std::filesystem::weakly_canonical(file_.path, error);
    if (error) return fail("cannot write " + file_.path + ": " + error.message());
    struct stat status {};
    if (file_.before) {
      if (::stat(target_.c_str(), &status) != 0) return cannotWrite();
      // A rename needs no permission on the file, and root needs none at all.
      if ((status.st_mode & 0222) == 0) return fail(file_.path + " is read-only");
      if (::access(target_.c_str(), W_OK) != 0) return cannotWrite();
    }
    temporary_ = host::files::parentOf(target_) + "/.tranche-" + host::files::randomToken();
    const Descriptor copy(::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                                 file_.before ? 0600 : 0666));
    if (!copy || !fillFile(copy, file_.after)) return cannotWrite();
    inPlace_ = file_.before && !copyFileMetadata(target_, status, temporary_);
    return {};
  }

  Result<> commit() {
    if (inPlace_) {
      touched_ = true;
      ::unlink(temporary_.c_str());  // It has kept the room that the file will need.
      return overwrite(file_.after);
    }
    if (std::rename(temporary_.c_str(), target_.c_str()) != 0) return cannotWrite();
    touched_ = true;
    return {};
  }

  Result<> undo() const {
    if (!touched_) return {};
    return file_.before ? overwrite(*file_.before) : host::files::remove(target_);
  }

 private:
  Result<> cannotWrite() const { return host::files::failure("write", file_.path); }

  Result<> overwrite(std::string_view content) const {
    const Descriptor file(::open(target_.c_str(), O_WRONLY | O_CLOEXEC));
    return file && fillFile(file, content) ? Result<>() : cannotWrite();
  }

  const migrate::MigratedFile& file_;
  std::string target_;  ///< Past any links.
  std::string temporary_;
  /// No copy can be just like the file, as when it belongs to another member of our group.
  bool inPlace_ = false;
  bool touched_ = false;
};

tl::unexpected<Error> nothingWritten(const Error& why) {
  return fail(why.message + "; nothing was written", why.position);
}

tl::unexpected<Error> undoAll(const std::deque<StagedFile>& staged, const Error& why) {
  std::string stuck;
  for (const StagedFile& each : staged) {
    if (const Result<> undone = each.undo(); !undone) stuck += "; " + undone.error().message;
  }
  if (stuck.empty()) return nothingWritten(why);
  return fail(why.message + ", and some files stay migrated" + stuck);
}

/// New files come first, then the kustomizations that list them, then files that hold templates.
int turnToWrite(const migrate::MigratedFile* file) {
  if (!file->before) return 0;
  if (gitops::isKustomizationName(file->path)) return 1;
  return file->after.find("kind: ResourceClaimTemplate") != std::string::npos ? 2 : 3;
}

}  // namespace

Result<> checkUntouched(const migrate::MigratedFile& file) {
  if (std::error_code ignored; !file.before) {
    if (!std::filesystem::exists(std::filesystem::symlink_status(file.path, ignored))) return {};
    return fail(file.path + " is needed, and exists but was not read: add it or its folder to -f");
  }
  TRANCHE_TRY(const auto now, host::files::readIfExists(file.path, document::kMaxFileSize));
  if (now != file.before) return fail(file.path + " has changed since it was read");
  return {};
}

Result<> rewrite(std::span<const migrate::MigratedFile> files) {
  std::vector<const migrate::MigratedFile*> ordered;
  ordered.reserve(files.size());
  for (const migrate::MigratedFile& file : files) ordered.push_back(&file);
  std::ranges::stable_sort(ordered, {}, turnToWrite);

  std::signal(SIGXFSZ, SIG_IGN);  // A limit on the size of files is then an error like any other.
  const HeldSignals held;
  std::deque<StagedFile> staged;
  for (const migrate::MigratedFile* file : ordered) {
    if (auto done = staged.emplace_back(*file).stage(); !done) return nothingWritten(done.error());
    if (HeldSignals::anyWaits()) return nothingWritten({"interrupted"});
  }
  for (const migrate::MigratedFile& file : files) {
    if (auto same = checkUntouched(file); !same) return nothingWritten(same.error());
  }
  for (StagedFile& each : staged) {
    if (auto done = each.commit(); !done) return undoAll(staged, done.error());
  }
  return {};
}

}  // namespace tranche::cli
