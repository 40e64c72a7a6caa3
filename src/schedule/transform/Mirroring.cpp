// A table that is filled while its columns are read cannot be packed ahead.
// Here each store goes to a transposed copy too, and the columns come from
// that.
//
//   for k:                                for k:
//     t = min(t, a[i][k] + a[k][j])   =>    t = min(t, a[i][k] + m[j][k])
//   a[i][j] = t                           a[i][j] = t;  m[j][i] = t

#include "schedule/Cost.h"
#include "schedule/transform/Loops.h"
#include "schedule/transform/Proposal.h"
#include "schedule/transform/Storage.h"

using namespace llvm;

namespace nestfold {

static bool isPlainCell(const Reference &Ref, const Reference &Like) {
  return Ref.Ty == Like.Ty && Ref.Extent == 1 && Ref.Subscripts.size() == 2;
}

/// Makes the variable of the loop at \p Depth stand for \p Subscript, in which
/// it must count by 1. Returns what the variable was, in those terms.
static std::optional<Polynomial> solveFor(Model &M, const Polynomial &Subscript,
                                          unsigned Depth) {
  std::optional<Polynomial::Line> Line = Subscript.along(M.dim(Depth));
  if (!Line || (Line->Slope != 1 && Line->Slope != -1))
    return std::nullopt;
  return (M.var(Depth) - Line->Rest) * Line->Slope;
}

/// A statement that reads each cell that \p Read does, once and in two loops
/// from the site's depth. It has no target yet.
static std::optional<Statement> visitCells(const Site &At, const Statement &S,
                                           const Reference &Read) {
  Model &M = At.M;
  if (!S.Predicates.empty() || S.Where.size() != 1)
    return std::nullopt;
  Statement Visit;
  Visit.Where = {M.boundsOf(ArrayRef(S.Path).drop_front(At.Depth))};
  append_range(Visit.Where[0], S.Where[0]);
  Visit.Refs = {Read, Read};
  Visit.Nodes = {{Node::Read, Read.Ty, nullptr, 1}};
  Visit.Origin = S.Origin;

  SmallVector<unsigned> Order;
  for (unsigned Axis : {0U, 1U})
    for (unsigned Depth : reverse(seq(At.Depth, S.depth()))) {
      auto Old = solveFor(M, Visit.Refs[1].Subscripts[Axis], Depth);
      if (!Old || is_contained(Order, Depth))
        continue;
      Visit.rewrite([&](const Polynomial &P) {
        return M.symbols().substitute(P, M.dim(Depth), *Old);
      });
      Order.push_back(Depth);
      break;
    }
  if (Order.size() < 2)
    return std::nullopt;
  for (unsigned Depth : seq(At.Depth, S.depth()))
    if (!is_contained(Order, Depth))
      Order.push_back(Depth);
  Visit.rewrite(
      [&](const Polynomial &P) { return reordered(M, P, At.Depth, Order); });

  std::optional<LoopBand> Cells =
      scan(M, std::exchange(Visit.Where[0], {}), At.Depth,
           map_to_vector(Order, [&](unsigned Old) { return S.Path[Old]; }));
  if (!Cells || !Cells->Exact ||
      M.variesFrom(Visit.Refs[1].Address, At.Depth + 2))
    return std::nullopt;
  Visit.Path.assign(ArrayRef(S.Path).take_front(At.Depth));
  for (Level &L : MutableArrayRef(Cells->Loops).take_front(2)) {
    L.StaysScalar = true;
    Visit.Path.push_back(M.add(L));
  }
  Visit.OriginalTime = {-1, M.var(0), M.var(1)};
  return Visit;
}

static std::optional<Proposal> mirror(const Site &At, const Statement &Reader,
                                      size_t Index) {
  const Reference &Read = Reader.Refs[Index];
  std::optional<Statement> Fill = visitCells(At, Reader, Read);
  if (!Fill)
    return std::nullopt;
  Proposal P{{*Fill}};
  // The statements, and the references in them, that move to the copy.
  SmallVector<std::pair<size_t, size_t>> Moving = {{0, 0}};
  for (const Statement &S : At.Loop) {
    if (&S == &Reader)
      Moving.push_back({P.Chosen.size(), Index});
    P.Chosen.push_back(S);
    if (S.target().Of != Read.Of)
      continue;
    if (!isPlainCell(S.target(), Read))
      return std::nullopt;
    Moving.push_back({P.Chosen.size(), 0});
    P.Chosen.back().OriginalTime.push_back(0);
    Statement &Echo = P.Chosen.emplace_back(S);
    Echo.OriginalTime.push_back(1);
    Echo.Folds = Folding::No;
    Echo.Refs.truncate(S.Predicates.size() + 1);
    Echo.Nodes = {{Node::Read, Read.Ty, nullptr, unsigned(Echo.Refs.size())}};
    Echo.Refs.push_back(S.target());
  }
  auto Refs = map_to_vector(Moving, [&](std::pair<size_t, size_t> Place) {
    Statement &S = P.Chosen[Place.first];
    Reference &Ref = S.Refs[Place.second];
    std::swap(Ref.Subscripts[0], Ref.Subscripts[1]);
    return PlacedCell(&S, &Ref);
  });
  if (!moveToBuffer(At.M, "mirror", Refs))
    return std::nullopt;
  P.Description = "kept a transposed copy of " + Read.Of->Name + " for loop " +
                  labelOf(*Reader.Path.back());
  for (unsigned Depth : seq(At.Depth, Reader.depth()))
    requireTrips(At.M, Reader.Path, Depth, 8 * int64_t(lanesFor(At.M, Reader)),
                 P.Gains);
  return P;
}

void proposeMirrors(const Site &At, Proposals &Into) {
  Code Hot = hotLoopsOf(At.Loop, At.Depth).front();
  unsigned Inner = Hot.front().depth() - 1;
  // The copy is made before the whole nest. It takes two loops, so a third must
  // pay for it.
  if (!At.ForLargeSizes || At.Depth != 0 || Inner < 2)
    return;
  for (const Statement &S : Hot)
    for (const auto &[Index, Ref] : drop_begin(enumerate(S.Refs)))
      if (Ref.Source && isPlainCell(Ref, Ref) && isLaneType(Ref.Ty) &&
          motionOf(At.M, Ref, Inner) == Motion::Far &&
          !Ref.Subscripts[1].mentions(At.M.dim(Inner)))
        if (std::optional<Proposal> P = mirror(At, S, Index))
          Into.push_back(std::move(*P));
}

} // namespace nestfold
