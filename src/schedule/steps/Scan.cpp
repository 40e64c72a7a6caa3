#include "schedule/steps/Scan.h"

#include "llvm/IR/DataLayout.h"

using namespace llvm;

namespace nestfold::schedule {

/// Past this, elimination has blown up.
static constexpr size_t MaxConstraints = 48;

Block Scan::around(Kernel &K, BlockRef Body) const {
  Block Nest(Body);
  for (For L : reverse(Loops)) {
    L.Body = Nest;
    Nest = {K.add(std::move(L))};
  }
  return under(K, Outside, Nest);
}

/// Drops those of \p All that the others and \p Known imply. The later ones are
/// tried first, since they are the ones that elimination has derived.
static void dropImplied(Constraints &All, const Constraints &Known) {
  for (size_t Index = All.size(); Index-- > 0;) {
    Constraints Others = Known;
    append_range(Others, ArrayRef(All).take_front(Index));
    append_range(Others, ArrayRef(All).drop_front(Index + 1));
    if (implies(Others, All[Index]))
      All.erase(All.begin() + Index);
  }
}

std::optional<Scan> scan(Kernel &K, Constraints All,
                         ArrayRef<Variable> Variables,
                         const Constraints &Known) {
  Scan Result;
  for (const Polynomial &P : All)
    if (!P.mentions([&](auto &S) { return is_contained(Variables, &S); }) &&
        !implies(Known, P))
      Result.Outside.push_back(P);

  SmallVector<Constraints> Bounds(Variables.size());
  for (auto [Own, Loop] : reverse(zip(Bounds, Variables))) {
    std::optional<Elimination> Solved = eliminate(K.Symbols, All, *Loop);
    if (!Solved || All.size() > MaxConstraints)
      return std::nullopt;
    copy_if(All, std::back_inserter(Own),
            [&](const Polynomial &P) { return P.mentions(*Loop); });
    All = std::move(Solved->Others);
    addConstraints(Solved->Shadow, All);
  }

  Constraints Around = Known;
  append_range(Around, Result.Outside);
  for (auto [Own, Loop] : zip(Bounds, Variables)) {
    Constraints Needed = Own;
    if (Own.size() > 2)
      dropImplied(Needed, Around);
    // Where nothing runs anyway, every bound is implied.
    std::optional<Elimination> Solved = eliminate(K.Symbols, Needed, *Loop);
    if (!Solved)
      return std::nullopt;
    Result.Loops.emplace_back(*Loop, Solved->Values.First, Solved->Values.Last);
    append_range(Around, Needed);
  }
  return Result;
}

std::optional<Constraints> whenItRuns(Kernel &K, const Statement &S,
                                      size_t From, ArrayRef<Variable> Kept,
                                      const Constraints &Also) {
  PathRef Inside = PathRef(S.Around).drop_front(From);
  if (any_of(Inside, [](const Node *N) {
        return isa<If>(N) &&
               (cast<If>(N)->Test || cast<If>(N)->Where.size() > 1);
      }))
    return std::nullopt;
  Constraints Known = domainOf(PathRef(S.Around).take_front(From));
  Constraints All = domainOf(Inside);
  addConstraints(Also, All);
  for (const Node *N : reverse(Inside)) {
    const auto *L = dyn_cast<For>(N);
    if (!L || is_contained(Kept, L->Variable))
      continue;
    std::optional<Elimination> Solved = eliminate(K.Symbols, All, *L->Variable);
    if (!Solved || All.size() > MaxConstraints)
      return std::nullopt;
    All = std::move(Solved->Others);
    addConstraints(Solved->Shadow, All);
    Constraints Given = All;
    append_range(Given, Known);
    if (!all_of(Solved->DarkShadow, [&](auto &P) { return implies(Given, P); }))
      return std::nullopt;
  }
  return All;
}

std::optional<Scan> scanCells(Plan &P, const Statement &S, const Access &A,
                              size_t From) {
  Constraints Equal;
  SmallVector<Variable> Axes;
  for (const Polynomial &Subscript : A.Subscripts) {
    Axes.push_back(P.fresh(*cast<For>(S.Around[From])->Variable));
    Polynomial Gap = Polynomial(*Axes.back()) - Subscript;
    Equal.append({Gap, -Gap});
  }
  std::optional<Constraints> Cells = whenItRuns(P.kernel(), S, From, {}, Equal);
  if (!Cells)
    return std::nullopt;
  return scan(P.kernel(), *Cells, Axes,
              domainOf(PathRef(S.Around).take_front(From)));
}

const Array &makeBuffer(Plan &P, StringRef Stem, Type *Ty,
                        ArrayRef<Polynomial> Sizes) {
  Array Buffer{Array::Buffer, P.fresh(Stem), storedType(Ty)};
  Buffer.Bytes = int64_t(P.kernel().Layout.getTypeAllocSize(Buffer.Element));
  for (const Polynomial &Size : reverse(Sizes)) {
    Buffer.Strides.insert(Buffer.Strides.begin(), Buffer.Bytes);
    Buffer.Bytes = Buffer.Bytes * Size;
  }
  return P.kernel().add(std::move(Buffer));
}

Access cellOf(const Kernel &K, const Array &Buffer,
              ArrayRef<Polynomial> Subscripts) {
  return {&Buffer, Buffer.Element, SmallVector<Polynomial, 0>(Subscripts),
          std::min(K.Layout.getABITypeAlign(Buffer.Element), Align(16))};
}

const Assign *makeCopy(Kernel &K, const Access &To, const Access &From,
                       const Statement &Near) {
  Assign Copy(To, K.load(From));
  Copy.Origin = Near.Assignment->Origin;
  return K.add(std::move(Copy));
}

std::optional<Window> windowOfAxis(Kernel &K, ArrayRef<Statement> Body,
                                   const Array &Of, size_t Axis, size_t From) {
  std::optional<Range> All;
  for (const Statement &S : Body)
    for (const Access *A : S.accesses()) {
      if (A->Of != &Of)
        continue;
      PathRef Inside = PathRef(S.Around).drop_front(From);
      Range One{extreme(K, A->Subscripts[Axis], Inside, /*Greatest=*/false),
                extreme(K, A->Subscripts[Axis], Inside, /*Greatest=*/true)};
      All = !All ? One
                 : Range{K.Symbols.min(All->First, One.First),
                         K.Symbols.max(All->Last, One.Last)};
    }
  if (!All)
    return std::nullopt;
  Polynomial Size =
      extreme(K, All->Last - All->First + 1,
              PathRef(Body.front().Around).take_front(From), true);
  if (!Size.isInvariant())
    return std::nullopt;
  return Window{All->First, K.Symbols.max(Size, 0)};
}

std::pair<const Statement *, const Access *> lookUp(ArrayRef<Statement> Body,
                                                    AccessNumber Number) {
  if (Number.Statement >= Body.size() ||
      Number.Access > Body[Number.Statement].Reads.size())
    return {};
  const Statement &S = Body[Number.Statement];
  return {&S, S.accesses()[Number.Access]};
}

} // namespace nestfold::schedule
