#include "explain/Ranking.h"

#include "report/Describe.h"
#include "report/Source.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/Support/Path.h"

using namespace llvm;

namespace nestfold::explain {

static std::vector<Nest *> nestsOf(Report &R) {
  std::vector<Nest *> All;
  for (SourceFile &File : R.Files)
    append_range(All, make_pointer_range(File.Nests));
  return All;
}

/// The same for a function, its fast versions and the copies that LLVM makes.
static std::string familyOf(StringRef Symbol) {
  for (StringRef Suffix : {".nestfold", ".llvm.", ".cold", ".specialized"})
    Symbol = Symbol.split(Suffix).first;
  return readableName(Symbol);
}

namespace {
/// Finds the nest in which a sample was taken.
class Locator {
public:
  explicit Locator(Report &R) {
    for (SourceFile &File : R.Files) {
      Files[File.Path] = &File;
      FileNames.insert(sys::path::filename(File.Path));
    }
    for (Nest *N : nestsOf(R))
      for (const auto &[Symbol, Work] : N->WorkIn)
        Functions[familyOf(Symbol)].emplace_back(N, Work + 1);
  }

  void add(const Sample &S) {
    bool IsFast = StringRef(S.Symbol).contains(".nestfold");
    auto Charge = [&](Nest &N, double Part) {
      N.Share += Part * S.Share;
      N.FastShare += IsFast ? Part * S.Share : 0;
    };
    if (Nest *N = byLine(S))
      return Charge(*N, 1);
    if (!IsFast && linesAreClear(S))
      return;
    auto Nests = Functions.lookup(familyOf(S.Symbol));
    double Whole = sum_of(make_second_range(Nests));
    for (auto [N, Work] : Nests)
      Charge(*N, Work / Whole);
  }

private:
  /// What was inlined from a library counts at the user's line, as in remarks.
  Nest *byLine(const Sample &S) const {
    auto InLibrary = [](auto &Frame) { return isLibraryFile(Frame.Path); };
    bool AllInLibrary = all_of(S.Frames, InLibrary);
    for (const Sample::Frame &Frame : S.Frames)
      if (SourceFile *File = Files.lookup(Frame.Path);
          File && Frame.Line != 0 && InLibrary(Frame) == AllInLibrary)
        for (Nest &N : File->Nests)
          if (N.FirstLine <= Frame.Line && Frame.Line <= N.LastLine)
            return &N;
    return nullptr;
  }

  /// Whether the lines show that \p S is in no nest. They do not if there are
  /// none, or if the program was built from a copy of the sources elsewhere.
  bool linesAreClear(const Sample &S) const {
    return !S.Frames.empty() && none_of(S.Frames, [&](auto &Frame) {
      return Files.contains(Frame.Path)
                 ? Frame.Line == 0
                 : FileNames.contains(sys::path::filename(Frame.Path));
    });
  }

  StringMap<SourceFile *> Files;
  std::set<StringRef> FileNames;
  StringMap<SmallVector<std::pair<Nest *, double>, 2>> Functions;
};
} // namespace

Error weigh(Report &R, const Profile &Measured) {
  std::vector<Nest *> Nests = nestsOf(R);
  if (!Measured.Program.empty()) {
    R.Basis = Measure::Time;
    Locator Places(R);
    for (const Sample &S : Measured.Samples)
      Places.add(S);
  } else if (any_of(Nests, [](Nest *N) { return N->Counted; })) {
    R.Basis = Measure::Counts;
    double Whole = 0;
    for (Nest *N : Nests)
      Whole += N->Counted ? N->work() : 0;
    for (Nest *N : Nests)
      N->Share = N->Counted && Whole > 0 ? N->work() / Whole : 0;
  }
  R.ProfileName = Measured.Name;
  R.ProfileNotes = Measured.Notes;
  if (Measured.Name.empty() || Nests.empty() ||
      any_of(Nests, [](Nest *N) { return N->Share > 0; }))
    return Error::success();

  std::string Cause = Measured.Program.empty()
                          ? "it is of another program, or of older sources"
                          : "it is of " + Measured.Program;
  for (const std::string &Note : Measured.Notes)
    Cause += "; " + Note;
  return createStringError(printable("the profile '" + Measured.Name +
                                     "' shows none of these nests: " + Cause));
}

void rank(Report &R, bool KeepsFileOrder) {
  std::vector<Nest *> Nests = nestsOf(R);
  auto Key = [](const Nest *N) {
    return std::tuple(-N->Share, -N->work(), StringRef(N->Path), N->FirstLine,
                      StringRef(N->Function));
  };
  sort(Nests, [&](const Nest *A, const Nest *B) { return Key(A) < Key(B); });
  for (auto [Index, N] : enumerate(Nests))
    N->Rank = Index + 1;
  for (const SourceFile &File : R.Files)
    for (const Nest &N : File.Nests)
      R.Order.emplace_back(&N, &File);
  if (!KeepsFileOrder)
    sort(R.Order, [](auto A, auto B) { return A.first->Rank < B.first->Rank; });
}

} // namespace nestfold::explain
