#include "schedule/SchedulePlan.h"

#include "schedule/Cost.h"
#include "schedule/codegen/Pool.h"
#include "schedule/codegen/RowGuard.h"
#include "schedule/model/Extract.h"
#include "schedule/model/Tighten.h"
#include "schedule/transform/Proposal.h"
#include "schedule/transform/Storage.h"

using namespace llvm;

namespace nestfold {

/// The guard, and filling buffers even more, takes a time of its own.
static void requireWork(Model &M, Version &V) {
  constexpr int64_t PerArray = 8, ForBuffers = 16384, PerPairOfRows = 8;
  int64_t Arrays = count_if(
      M.Arrays, [](const Array &Of) { return !Of.isScalar() && !Of.Bytes; });
  int64_t Fields = int64_t(M.Needs.Unchanged.size());
  Polynomial Least = buffersOf(V.Statements).empty()
                         ? PerArray * (Arrays + 2 * Fields)
                         : ForBuffers;
  for (const auto &[First, Second] : M.DisjointRows)
    Least += countOf(M, First) * countOf(M, Second) * PerPairOfRows;
  const Statement &Deepest = *max_element(
      M.Statements, [](auto &A, auto &B) { return A.depth() < B.depth(); });
  // A triangle fills about half of its box, and a pyramid a third or less.
  for (const Level *L : Deepest.Path)
    Least = Least * (L->count().isInvariant() ? 1 : 3);
  if (Polynomial Spare = M.volume(Deepest.Path, 0) - Least; Spare.isValid())
    addConstraint(Spare, V.Gains);
}

/// LLVM vectorises a loop for the case that its unknown strides are one
/// element, and the cost model has taken them to be long.
static void requireStrides(Model &M, Version &V) {
  std::optional<Polynomial> Longest;
  for (Code Hot : hotLoopsOf(M.Statements, 0)) {
    unsigned Depth = Hot.front().depth() - 1;
    if (latencyOf(M, Hot, Depth) > 0)
      return;
    for (const Statement &S : Hot)
      for (const Reference &Ref : S.Refs) {
        if (motionOf(M, Ref, Depth) != Motion::Far)
          continue;
        std::optional<Polynomial> Stride = strideOf(Ref.Address, M.dim(Depth));
        if (!Stride || Stride->asConstant() || !Stride->isInvariant())
          return;
        Polynomial Spare =
            M.symbols().max(*Stride, -*Stride) - (sizeOf(M, Ref) + 1);
        Longest = Longest ? M.symbols().max(*Longest, Spare) : Spare;
      }
  }
  if (Longest && Longest->isValid())
    addConstraint(*Longest, V.Gains);
}

static std::optional<Refusal> findVersions(SchedulePlan &Plan, bool Force) {
  Model &M = *Plan.Of;
  const Facts &Known = M.Values.facts();
  // A recursion would pay for the buffers at every level.
  Plan.StackBytes = Known.F.doesNotRecurse() ? stackLimit(Known) / 2 : 0;
  SearchOptions Options{Force, Plan.StackBytes, poolCapacity(Known),
                        /*ForLargeSizes=*/true};
  Dependences Order(M);
  Result<Version> Large = findVersion(M, Order, Plan.Tiles, Options);
  if (!Large)
    return Large.refusal();
  // Each part has fitted by itself.
  if (Polynomial Bytes = bytesOf(M, buffersOf(Large->Statements));
      !Bytes.isValid() ||
      (!Options.PoolBytes && rangeOf(Bytes).High > Plan.StackBytes))
    return refuse(Reason::NeedsHeap);
  if (Force) {
    Large->Gains.clear();
    Plan.Versions.push_back(std::move(*Large));
    return std::nullopt;
  }

  bool NeedsSize =
      !buffersOf(Large->Statements).empty() ||
      any_of(Large->Statements, [](const Statement &S) {
        return any_of(S.Path, [](const Level *L) {
          return L->Tiling &&
                 (L->Tiling->NeedsSpreadRows ||
                  (L->Tiling->hasRows() && !L->Tiling->Wide.Transposes));
        });
      });
  Plan.Versions.push_back(std::move(*Large));
  requireWork(M, Plan.Versions.back());
  if (NeedsSize && any_of(Plan.Versions[0].Gains,
                          [](auto &P) { return rangeOf(P).Low < 0; })) {
    Options.ForLargeSizes = false;
    Options.StackBytes = Options.PoolBytes = 0;
    if (Result<Version> Small = findVersion(M, Order, Plan.Tiles, Options))
      requireWork(M, Plan.Versions.emplace_back(std::move(*Small)));
  }
  for (Version &V : Plan.Versions)
    requireStrides(M, V);
  erase_if(Plan.Versions, [](const Version &V) { return neverHold(V.Gains); });
  if (Plan.Versions.empty())
    return refuse(Reason::NoGain, "its loops are too short");
  return std::nullopt;
}

Result<std::unique_ptr<SchedulePlan>> planSchedule(const Accesses &Memory,
                                                   bool Force) {
  Result<std::unique_ptr<Model>> Extracted = extractModel(Memory);
  if (!Extracted)
    return Extracted.refusal();
  auto Plan =
      std::make_unique<SchedulePlan>(SchedulePlan{std::move(*Extracted)});
  if (Plan->Of->Statements.empty())
    return refuse(Reason::NoGain, "it computes nothing");
  if (std::optional<Refusal> None = findVersions(*Plan, Force))
    return *None;

  // Small problems leave after a comparison or two; products can wait.
  Assumptions Needs = Plan->Of->Needs;
  erase_if(Plan->Versions.back().Gains, [&](const Polynomial &Gain) {
    if (Plan->Versions.size() > 1 &&
        !follows(Gain, Plan->Versions.front().Gains))
      return false;
    bool IsLinear =
        all_of(Gain.terms(), [](auto &T) { return T.Factors.size() < 2; });
    Needs.nonNegative(Gain, IsLinear ? Purpose::Gain : Purpose::TripCount);
    return true;
  });
  Result<GuardPlan> Guard = planGuard(Memory, std::move(Needs));
  if (!Guard)
    return Guard.refusal();
  Plan->Guard = std::move(*Guard);
  if (!Plan->Of->DisjointRows.empty())
    Plan->Guard.Description += (Plan->Guard.Description.empty() ? "" : ", ") +
                               std::string("no two rows overlapping");
  return Plan;
}

} // namespace nestfold
