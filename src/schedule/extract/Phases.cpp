#include "schedule/extract/Phases.h"

#include "report/Describe.h"

using namespace llvm;

namespace nestfold::extract {

/// The cycle that the array or the row of \p Ref follows, if it has one.
static std::optional<PointerCycle> cycleOf(const Reference &Ref) {
  if (!Ref.Source || Ref.Source->Cycle || Ref.Subscripts.size() < 2 ||
      !(Ref.Of->HasRows || Ref.Of->Written))
    return Ref.Source ? Ref.Source->Cycle : std::nullopt;
  // `t - 2*floor(t, 2)` comes back to its value, and `floor(t, 2)` does not.
  const Polynomial &Row = Ref.Subscripts.front();
  for (const Polynomial::Term &T : Row.terms()) {
    const Symbol *S = T.Factors.size() == 1 ? T.Factors[0] : nullptr;
    if (!S || S->Kind != Symbol::Quotient)
      continue;
    int64_t Period = S->Operands[1].constantTerm();
    Polynomial Moving = S->Operands[0] - S->Operands[0].constantTerm();
    if (const Symbol *Counter = Moving.asSymbol();
        Counter && Counter->Kind == Symbol::Counter &&
        Period <= PointerCycle::MaxPhases &&
        ((Row - Polynomial(T)) * Period + Moving * T.Coefficient).asConstant())
      return PointerCycle{Counter->L, unsigned(Period), /*Repeats=*/true};
  }
  return std::nullopt;
}

/// Copies \p Body, of the loop \p From, into the loop \p To. The copy is for
/// the iterations \p Index, which are in \p Phase, and runs only if \p Runs.
static void copyPhase(Draft &M, Statements Body, const CountedLoop &From,
                      const CountedLoop &To, unsigned Phase,
                      const Polynomial &Index, const Constraints &Runs,
                      std::vector<Statement> &Into) {
  auto Change = [&](const Polynomial &P) {
    return M.symbols().substitute(P, M.Values.counter(*From.Source), Index);
  };
  DenseMap<const CountedLoop *, const CountedLoop *> Copies = {{&From, &To}};
  DenseMap<const Array *, const Array *> Scalars;
  for (Statement S : Body) {
    for (Reference &Ref : S.Refs)
      if (Ref.Of->PrivateDepth > From.Depth) {
        const Array *&Own = Scalars[Ref.Of];
        Ref.Of = Own = Own ? Own : &M.Arrays.emplace_back(*Ref.Of);
      }
    for (const CountedLoop *&L : drop_begin(S.Path, From.Depth)) {
      const CountedLoop *&Copy = Copies[L];
      if (!Copy)
        Copy = &M.Loops.emplace_back(
            CountedLoop{L->Source, L->Depth, L->First, Change(L->Last)});
      L = Copy;
    }
    for (Reference &Ref : S.Refs)
      if (std::vector<Reference> Later = std::exchange(Ref.Later, {});
          Phase && !Later.empty())
        Ref = Later[Phase - 1];
    S.rewrite(Change);
    for (Constraints &Alternative : S.Where)
      schedule::addConstraints(Runs, Alternative);
    Into.push_back(std::move(S));
  }
}

std::optional<Refusal> unrollPhases(Draft &M) {
  std::optional<PointerCycle> Cycle;
  const CountedLoop *Old = nullptr;
  for (const Statement &S : M.Body)
    for (const Reference &Ref : S.Refs) {
      std::optional<PointerCycle> Own = cycleOf(Ref);
      if (!Own)
        continue;
      const auto *L =
          find_if(S.Path, [&](auto *Each) { return Each->Source == Own->L; });
      if (L == S.Path.end() || Own != Cycle.value_or(*Own))
        return refuse(Reason::IrregularAddress, describe(*Ref.Source->I));
      Cycle = Own;
      Old = *L;
    }
  if (!Cycle)
    return std::nullopt;

  auto IsInside = [&](const Statement &S) { return S.isInside(*Old); };
  Statements Rest = Statements(M.Body).drop_until(IsInside),
             Body = Rest.take_while(IsInside);
  std::vector<Statement> New(M.Body.begin(),
                             M.Body.end() - ptrdiff_t(Rest.size()));
  auto LoopTo = [&](const Polynomial &Last) -> const CountedLoop & {
    return M.Loops.emplace_back(CountedLoop{Old->Source, Old->Depth, 0, Last});
  };
  Polynomial Counter(M.Values.counter(*Old->Source));
  if (Cycle->Repeats) {
    int64_t Period = Cycle->Phases;
    Polynomial Rounds = M.symbols().quotient(Old->Last + 1, Period);
    const CountedLoop &Whole = LoopTo(Rounds - 1);
    for (unsigned Phase : seq(Cycle->Phases))
      copyPhase(M, Body, *Old, Whole, Phase, Counter * Period + Phase, {}, New);
    for (unsigned Phase : seq(Cycle->Phases - 1))
      copyPhase(M, Body, *Old, LoopTo(0), Phase, Rounds * Period + Phase,
                {Old->Last - Rounds * Period - Phase}, New);
  } else {
    copyPhase(M, Body, *Old, LoopTo(0), 0, 0, {}, New);
    copyPhase(M, Body, *Old, LoopTo(Old->Last - 1), 1, Counter + 1, {}, New);
  }
  append_range(New, Rest.drop_front(Body.size()));
  M.Body = std::move(New);
  return std::nullopt;
}

} // namespace nestfold::extract
