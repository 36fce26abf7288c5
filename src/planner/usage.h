#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "gpu/measurement.h"
#include "plan/plan.h"

namespace tranche::planner {

/// A stretch of a device, which runs from 0 to 1.
struct Extent {
  double start = 0;
  double size = 0;  ///< 0 for a use that reserves nothing.
};

/// One allocation of a device, or one pod's part of what a device plugin offers.
struct Holding {
  std::string claim;                          ///< "namespace/name". Empty for a device plugin's.
  std::vector<const plan::PlannedPod*> pods;  ///< Empty for a claim that no pod uses.
  std::string migDevice;                      ///< The instance's name, if it is on one.
  std::string migProfile;
  api::ResourceList consumed;  ///< Empty if it has the device or instance outright.
  bool share = false;          ///< Others may have the device too.
  bool adminAccess = false;
  std::optional<gpu::Enforcement> enforcement;
  Extent extent;
  std::optional<gpu::Measurement> measurement;  ///< Only a Status has it.

  std::string_view ns() const {
    if (claim.empty()) return pods.front()->ns;
    return std::string_view(claim).substr(0, claim.find('/'));
  }
  std::string_view claimName() const { return std::string_view(claim).substr(claim.find('/') + 1); }
};

/// The largest requests that a device can still serve, each taken alone. A device that a taint
/// blocks has none, since only a request that tolerates the taint can have it.
struct Room {
  bool whole = false;  ///< A claim for all of it would fit.
  /// The most that one more share can ask of each capacity. Empty if no share fits.
  api::ResourceList share;
  std::vector<std::string> migProfiles;  ///< Those that can still be had, the largest first.

  bool empty() const { return !whole && share.empty() && migProfiles.empty(); }
};

/// One instance in a GPU's MIG layout.
struct MigInstance {
  std::string device;
  std::string profile;
  Quantity memory;
  bool held = false;
  Extent place;  ///< Its memory slices. Its size is 0 if the slice does not state them.
};

/// A GPU with its MIG instances, another driver's device, or a device plugin's resource.
struct DeviceUsage {
  enum class Kind : std::uint8_t { kExclusive, kShared, kMig, kDevicePlugin };

  std::string name;    ///< "gpu-0", or "nvidia.com/gpu" for a device plugin's.
  std::string driver;  ///< Empty for a device plugin's.
  std::string pool;
  std::string product;
  Kind kind = Kind::kExclusive;
  std::int64_t gpus = 0;  ///< How many it stands for: 0 if it is no GPU.
  api::ResourceList capacity;
  api::ResourceList used;
  std::string measure;  ///< The capacity by which extents are drawn. May be empty.
  double fullness = 0;  ///< Past 1 if it is overbooked.
  std::vector<Holding> holdings;
  std::vector<std::string> freeMigProfiles;  ///< Of instances that exist and that nothing holds.
  std::vector<MigInstance> migLayout;        ///< The instances that exist, or that claims hold.

  // Only a Status has these two.
  std::optional<Room> room;
  std::vector<api::Taint> taints;  ///< On it or its instances, from slices and from rules.
};

struct NodeUsage {
  std::string name;  ///< Empty for the devices that belong to no one node.
  std::vector<DeviceUsage> devices;
  /// What keeps pods from its devices: "cordoned", its taints, a broken pool. Only in a Status.
  std::vector<std::string> obstacles;
};

/// An instance's profile, or its name if it states none.
std::string_view migProfileOf(const api::Device& instance);

/// `name` less the driver's own domain, which a slice or an allocation may spell out.
std::string_view shortName(std::string_view name, std::string_view driver);

/// What is not reserved of each capacity. None is less than zero.
api::ResourceList freeCapacity(const DeviceUsage& device);

/// The memory that a holding reserves. A GPU or an instance that is held outright counts whole.
Quantity reservedMemory(const DeviceUsage& device, const Holding& holding);

/// Who holds what on each node that has devices, by node name. Placeholders are left out.
/// The result points into `plan`.
std::vector<NodeUsage> deviceUsage(const plan::Plan& plan);

}  // namespace tranche::planner
