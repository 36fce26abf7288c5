#include "cli/help.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace tranche::cli {
namespace {

constexpr std::string_view kSpecHelp =
    R"(SPEC is [NODESx]MODEL[:GPUS][,KEY=VALUE...], with these keys:
  sharing       exclusive, memory, unlimited, or a number of replicas
                (default: memory, or exclusive with driver=nvidia)
  mig           dynamic, or the instances on each GPU, such as 1g.6gb/1g.6gb/2g.12gb
                (default: MIG is off)
  driver        tranche (default), or nvidia for what NVIDIA's DRA driver would publish
  label         a node label as KEY=VALUE; may be repeated
  limiter       false if the nodes do not run Tranche's CUDA limiter
  mps           true if the nodes run every share under MPS
  cgroup-limit  true if the nodes limit every share with the driver's cgroup limit
  cpu, ram      each node's allocatable CPU and memory (default: 64 and 512Gi per GPU)
  price         what one node costs for an hour, for the command size)";

constexpr std::string_view kClusterHelp =
    R"(--live, --cluster and --gpus describe what already exists, and can be combined.
Options that take a PATH, SPEC, GLOB, LIST or CODE may be repeated, except --kubeconfig.
The default namespace is the context's with --live, and otherwise "default".
The default Kubernetes version is the live server's, or else that of the newest kubelet
in --cluster or -f, or else the newest that Tranche models.)";

struct Footer {
  std::string_view command;
  std::string_view text;    ///< {0} is the program, {1} kSpecHelp and {2} kClusterHelp.
  std::string_view passes;  ///< What exit status 0 means, if 1 is possible.
};

constexpr auto kFooters = std::to_array<Footer>({
    {"", R"(Examples:
  {0} plan -f app.yaml --gpus l4
  {0} lint -f deploy/
  {0} status
  {0} explain lab/trainer

'{0} COMMAND --help' describes a command. With kubectl-tranche on the PATH,
tranche and 'kubectl tranche' are the same program.)"},
    {"plan", R"({2}

{1}

--feature-gates also takes AllAlpha and AllBeta, and ignores gates unrelated to DRA.
--runtime-config takes GROUP/VERSION[/RESOURCE], api/all, api/ga, api/beta and api/alpha;
the most specific setting wins.

--drain evicts the running pods of a node, or of one GPU, as kubectl drain --force does,
and needs no -f. --drain each names every node that the cluster cannot lose; there, pods
that come back preempt no others.

Examples:
  {0} plan -f app.yaml --gpus l4
  {0} plan -f app.yaml --live
  {0} plan --live --drain birch/gpu-3
  {0} plan -f deploy/ --gpus 3xh100:8,mig=dynamic -o html > plan.html
  helm template ./chart | {0} plan -f - --cluster dump.yaml -o json)",
     "every pod would start, and no finding is an error"},
    {"explain", R"(Without -f, --cluster or --gpus, this reads your cluster through kubectl.
KIND is spelled as for kubectl. A name without a namespace is looked up in the default
namespace first, and then in all others.

{2}

Examples:
  {0} explain lab/trainer-0
  {0} explain deployment/web -n lab --context prod
  {0} explain web -f app.yaml --gpus a30,mig=dynamic)",
     "the pods that you asked about start"},
    {"lint", R"({2}

Examples:
  {0} lint -f deploy/
  {0} lint -f deploy/ --live --disable not-modelled
  {0} lint -f deploy/ -o sarif > tranche.sarif)",
     "no finding is an error"},
    {"status", R"(Without --cluster or --gpus, this reads your cluster through kubectl.
A pod that is not bound is Pending even if there is room for it, or Queued if Kueue or a
budget holds it back. "fits:" is the largest single request that a GPU can still serve,
if the request tolerates no taints. Pools are worked out from nodes, slices and claims,
so they are current even while the controller is down.

{2}

Examples:
  {0} status
  {0} status --context prod -o html > gpus.html
  {0} status --cluster dump.yaml -o json)",
     "no pod waits or fails to start, and no finding is an error"},
    {"top", R"(Without --cluster or --gpus, this reads your cluster through kubectl. Nodes write the
figures into each claim's status, at most once a minute, so no Prometheus is needed.
WASTED is the memory that is reserved above the peak, or all of it while a claim is idle.
BUSY is the mean utilisation over a minute, where 100% is one GPU. NVML gives none for MIG
instances, so these are never called idle. WOULD FIT IN is the peak and a quarter more.

{2}

Examples:
  {0} top
  {0} top namespaces --context prod
  {0} top gpus --cluster dump.yaml -o json)",
     "all of the cluster could be read"},
    {"quota", R"(Without -f, --cluster or --gpus, this reads your cluster through kubectl.
-o kueue prints a Kueue configuration that charges the cluster's GPU slices by size.

{2}

Examples:
  {0} quota
  {0} quota -f jobs/ --live -o json
  {0} quota -o kueue > kueue.yaml
  {0} quota -f pools.yaml --gpus 2xl4 -o kueue)",
     "nothing waits or fails to start, and no finding is an error"},
    {"size",
     R"(Each SPEC is one alternative, without a number of nodes. The answer is the number to add
to what --cluster or --live has: a plan passes on so many, and not on one fewer. RESERVED
is the part of their GPU memory that claims take, and NODES UNSHARED the number that it
would take to give each share a whole GPU. --spare tries the loss of each node together
with the busiest others.

{1}

Examples:
  {0} size -f deploy/ --gpus l40s:4,price=7.5 h100:8,price=31
  {0} size -f new-team/ --live --gpus h100:8 --spare 1 -o json)",
     "some SPEC is enough, and no finding is an error"},
    {"usage",
     R"(This asks your cluster's Prometheus through kubectl. It needs the chart's recording rules
(monitoring.rules.create), and knows nothing from before they were loaded.
--since and --until take a time ago (90m, 36h, 30d, 2w), a date, which means its start in
UTC, or an RFC 3339 time.

A reserved GPU-hour is a whole GPU held for an hour, or a quarter of one for four. Cost is
charged on those. A used GPU-hour is an hour of a GPU's time in which the pods' kernels ran.
MODEL is one from '{0} inventory --list', or a product name as nvidia-smi prints it.

Examples:
  {0} usage --since 30d --price 0.80 h100=3.90
  {0} usage --since 2026-09-01 --until 2026-10-01 --by label=team -o csv > september.csv
  {0} usage --since 7d --prometheus monitoring/prometheus:9090 -o html > usage.html)"},
    {"migrate",
     R"(The diff goes to stdout, and the report to stderr. Apply the diff with git apply or
patch -p1 in the working folder, or in / for files outside it. --write replaces all of the
files or none, and keeps modes and symbolic links but not hard links. It writes nothing if
a file has changed since it was read, and cannot be used with stdin or a pipe.

With --gpus, --cluster or --live, the files are planned on the device plugin and again on
the target driver. This proof fails if a pod that started before would not start after, or
if files change while no GPU pod starts before and not all start after. Other pods that use
the device plugin are restarted unchanged, as after a drain. Both plans are of the files as
kustomize and helm build them.
In a SPEC, label= chooses among the plugin's configs and MIG layouts, and sharing= and mig=
supply settings that the files lack.

{2}

Examples:
  {0} migrate -f apps/ > dra.patch
  {0} migrate -f . --live --write
  {0} migrate -f . --gpus 2xl4 --target nvidia)",
     "the proof holds or no cluster was given, and no finding is an error"},
    {"inventory",
     R"(You can edit the output, pass it to --cluster, or apply it to a test API server.
The default Kubernetes version is the newest that Tranche models.

{1}

Examples:
  {0} inventory --list
  {0} inventory --gpus a30,mig=1g.6gb/1g.6gb/2g.12gb --kube-version 1.34)"},
    {"completion", R"(The script completes tranche, and needs no update when you upgrade.
kubectl's own completion handles 'kubectl tranche' if kubectl_complete-tranche is on the PATH.

Examples:
  source <({0} completion bash)
  {0} completion zsh > "$fpath[1]/_tranche"
  {0} completion fish > ~/.config/fish/completions/tranche.fish)"},
});

constexpr std::string_view kExitHelp = R"(

Exit status:
  0  {}
  1  otherwise
  2  the command line, a file or the cluster could not be read, or the output
     could not be written)";

}  // namespace

std::string helpFooter(std::string_view program, std::string_view command) {
  const auto* footer = std::ranges::find(kFooters, command, &Footer::command);
  if (footer == kFooters.end()) return {};
  const std::string text =
      fmt::format(fmt::runtime(footer->text), program, kSpecHelp, kClusterHelp);
  return footer->passes.empty() ? text : text + fmt::format(kExitHelp, footer->passes);
}

}  // namespace tranche::cli
