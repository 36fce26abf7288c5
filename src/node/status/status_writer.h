#pragma once

#include <chrono>
#include <vector>

#include "cluster/client.h"
#include "cluster/work_queue.h"
#include "daemon/log.h"
#include "node/claims/claims.h"
#include "node/usage/monitor.h"

namespace tranche::node::status {

/// A cluster::QueueWorker's task that writes, in each prepared claim's `status.devices`, what
/// limits it and what it uses. No prepare waits for it, and it calls the API server only for claims
/// that changed.
class StatusWriter {
 public:
  /// `claims`, `monitor` and `log` must outlive it.
  StatusWriter(const claims::Claims& claims, const usage::Monitor& monitor, cluster::Client client,
               const daemon::Logger& log);

  cluster::Requeue operator()(const std::stop_token& stop);

 private:
  using Statuses = std::vector<gpu::DeviceStatus>;

  /// Gives what the claim has afterwards, or would have if the server took it.
  cluster::ApiResult<Statuses> write(const claims::ClaimStatus& status) const;

  const claims::Claims& claims_;
  const usage::Monitor& monitor_;
  cluster::Client client_;
  const daemon::Logger& log_;
  api::ByName<claims::ClaimStatus> written_;  ///< By UID.
};

}  // namespace tranche::node::status
