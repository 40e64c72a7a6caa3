#include "explain/Report.h"

#include "explain/Units.h"
#include "report/Refusal.h"
#include "report/Source.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace llvm;

namespace nestfold::explain {

Outcome Nest::outcome() const {
  if (any_of(Findings, [](const Finding &F) { return F.Applied; }))
    return Outcome::Rewritten;
  if (any_of(Findings, [](const Finding &F) { return !F.Remedy.empty(); }))
    return Outcome::Liftable;
  return Outcome::Unchanged;
}

double Nest::work() const { return sum_of(make_second_range(WorkIn)); }

/// Whether \p F only says that the loop is not of the kind that a pass is for.
static bool isBesideThePoint(const Finding &F) {
  return any_of(std::array{Reason::NotUnrolled, Reason::NothingReloaded},
                [&](Reason Why) { return F.Name == refuse(Why).entry().Name; });
}

/// Whether the rewrite \p F spares one inner loop some loads, which says little
/// about the time of all of \p N.
static bool isIncidental(const Finding &F, const Nest &N) {
  return F.Pass == "load-pre" && F.Line != N.FirstLine;
}

const Finding *Nest::headline() const {
  auto Worth = [&](const Finding &F) {
    return std::tuple(F.Applied && !isIncidental(F, *this), !F.Remedy.empty(),
                      !isBesideThePoint(F), F.Pass == "schedule", F.Applied);
  };
  auto Best = max_element(
      Findings, [&](auto &A, auto &B) { return Worth(A) < Worth(B); });
  return Findings.empty() ? nullptr : &*Best;
}

std::vector<const Nest *> Report::hottest() const {
  constexpr unsigned Shown = 5;
  bool Estimates = Basis == Measure::Estimate;
  std::vector<const Nest *> Nests;
  if (!Estimates || Order.size() > Shown)
    for (const Nest *N : make_first_range(Order))
      if (N->Rank <= Shown && (Estimates || N->Share > 0))
        Nests.push_back(N);
  sort(Nests, [](const Nest *A, const Nest *B) { return A->Rank < B->Rank; });
  return Nests;
}

std::string Report::titleOfHottest() const {
  if (Basis == Measure::Estimate)
    return "The largest nests, by estimated work; --profile ranks them by a "
           "run";
  return formatv("The hottest nests, by {0} in {1}",
                 Basis == Measure::Time ? "time" : "the counts",
                 ProfileName.empty() ? "the build's profile"
                                     : printable(ProfileName));
}

std::string Report::weightOf(const Nest &N) const {
  if (Basis == Measure::Estimate)
    return "";
  std::string Text = formatv("{0:P1} of the {1}", N.Share,
                             Basis == Measure::Time ? "time" : "work in loops");
  if (Basis == Measure::Time && N.Share > 0 &&
      any_of(N.Findings, [](const Finding &F) { return F.Gain > 0; }))
    Text +=
        formatv(", {0:P0} of that in the fast version", N.FastShare / N.Share);
  return Text;
}

std::string payoffOf(const Finding &F) {
  if (F.Gain <= 0)
    return "";
  return formatv("{0:F1} times as fast, for {1:F1} KB more code", F.Gain,
                 double(F.CodeBytes) / 1000);
}

StringRef nameOf(Outcome Result) {
  return Result == Outcome::Rewritten  ? "rewritten"
         : Result == Outcome::Liftable ? "remedy"
                                       : "unchanged";
}

StringRef labelOf(Outcome Result) {
  return Result == Outcome::Liftable ? "unchanged, with a remedy"
                                     : nameOf(Result);
}

unsigned Report::count(Outcome Wanted) const {
  unsigned Count = 0;
  for (const SourceFile &File : Files)
    Count += count_if(File.Nests,
                      [&](const Nest &N) { return N.outcome() == Wanted; });
  return Count;
}

std::string Report::summary() const {
  unsigned Rewritten = count(Outcome::Rewritten);
  unsigned Liftable = count(Outcome::Liftable);
  unsigned Unchanged = count(Outcome::Unchanged);
  unsigned All = Rewritten + Liftable + Unchanged;
  std::string Text =
      formatv("{0} nest{1}: {2} rewritten, {3} with a remedy, {4} unchanged",
              All, All == 1 ? "" : "s", Rewritten, Liftable, Unchanged);
  if (size_t Failed = count_if(Units, [](auto &U) { return U.Failed; }))
    Text += formatv("; {0} of {1} files did not compile", Failed, Units.size());
  return Text;
}

static std::string firstOf(const std::set<std::string> &Names) {
  std::string Text = *Names.begin();
  if (Names.size() > 1)
    Text += formatv(" and {0} more", Names.size() - 1);
  return Text;
}

std::vector<std::pair<std::string, std::string>> Report::notes() const {
  std::map<std::string, std::set<std::string>> Subjects;
  for (const Compiled &Unit : Units)
    if (!Unit.Failed && !Unit.Message.empty())
      Subjects[Unit.Message].insert(printable(shownPath(Unit.Source)));
  std::vector<std::pair<std::string, std::string>> Notes;
  for (const auto &[Note, Paths] : Subjects)
    Notes.emplace_back(firstOf(Paths), Note);
  for (const std::string &Note : ProfileNotes)
    Notes.emplace_back(printable(ProfileName), printable(Note));
  return Notes;
}

std::string onlyIn(const Finding &F, const Nest &N) {
  bool Everywhere = all_of(N.Findings, [&](const Finding &Other) {
    return std::ranges::includes(F.Functions, Other.Functions);
  });
  return Everywhere ? "" : firstOf(F.Functions);
}

std::string printable(StringRef Bytes) {
  std::string Text = json::isUTF8(Bytes) ? Bytes.str() : json::fixUTF8(Bytes);
  for (char &Letter : Text)
    if (isASCII(Letter) && !isPrint(Letter) && Letter != '\t' && Letter != '\n')
      Letter = ' ';
  return Text;
}

/// Lines end as they do for clang: at LF, CRLF or CR.
static std::vector<std::string> readLines(StringRef Path) {
  auto File = MemoryBuffer::getFile(Path);
  StringRef Rest = File ? (*File)->getBuffer() : "";
  Rest.consume_front("\xEF\xBB\xBF");
  std::vector<std::string> Lines;
  while (!Rest.empty()) {
    StringRef Line = Rest.take_front(Rest.find_first_of("\r\n"));
    Lines.push_back(printable(Line.rtrim()));
    Rest = Rest.drop_front(Line.size());
    Rest.consume_front("\r");
    Rest.consume_front("\n");
  }
  return Lines;
}

/// Joins the findings that differ only in where the loop was inlined.
static void mergeFindings(std::vector<Finding> &Findings) {
  auto Key = [](const Finding &F) {
    return std::make_tuple(F.Line, F.Column, !F.Applied, StringRef(F.Pass),
                           StringRef(F.Message), StringRef(F.Guard));
  };
  sort(Findings,
       [&](const Finding &A, const Finding &B) { return Key(A) < Key(B); });
  std::vector<Finding> Merged;
  for (Finding &F : Findings) {
    if (!Merged.empty() && Key(Merged.back()) == Key(F))
      Merged.back().Functions.merge(F.Functions);
    else
      Merged.push_back(std::move(F));
  }
  Findings = std::move(Merged);
}

/// Joins the nests of one file that share a line.
static std::vector<Nest> mergeNests(std::vector<Nest> Pieces) {
  sort(Pieces, [](const Nest &A, const Nest &B) {
    // A piece with work knows the function that the nest was written in.
    bool AIsListed = A.FirstLine != 0 && !A.WorkIn.empty();
    bool BIsListed = B.FirstLine != 0 && !B.WorkIn.empty();
    return std::tie(A.FirstLine, B.LastLine, BIsListed, B.Function) <
           std::tie(B.FirstLine, A.LastLine, AIsListed, A.Function);
  });
  std::vector<Nest> Nests;
  for (Nest &Piece : Pieces) {
    // IR without locations has only its functions to tell nests apart.
    if (Nests.empty() || Nests.back().LastLine < Piece.FirstLine ||
        (Piece.FirstLine == 0 && Nests.back().Function != Piece.Function)) {
      Nests.push_back(std::move(Piece));
      continue;
    }
    Nest &Whole = Nests.back();
    Whole.LastLine = std::max(Whole.LastLine, Piece.LastLine);
    append_range(Whole.Findings, Piece.Findings);
    // A count is not comparable with an estimate.
    if (Piece.Counted && !std::exchange(Whole.Counted, true))
      Whole.WorkIn.clear();
    // Several units may compile the same inline function.
    if (Piece.Counted == Whole.Counted)
      for (const auto &[Symbol, Work] : Piece.WorkIn)
        Whole.WorkIn[Symbol] = std::max(Whole.WorkIn[Symbol], Work);
  }
  for (Nest &N : Nests)
    mergeFindings(N.Findings);
  return Nests;
}

static void keepWhatMatters(std::vector<Nest> &Nests, bool InLibrary) {
  constexpr double HotShare = 0.01;
  if (InLibrary)
    erase_if(Nests, [](const Nest &N) {
      return N.outcome() != Outcome::Rewritten && N.Share < HotShare;
    });
  for (Nest &N : Nests) {
    std::set<std::string> RewrittenIn;
    for (const Finding &F : N.Findings)
      if (F.Applied && (N.Share < HotShare || !isIncidental(F, N)))
        RewrittenIn.insert(F.Functions.begin(), F.Functions.end());
    erase_if(N.Findings, [&](const Finding &F) {
      return !F.Applied && F.Remedy.empty() &&
             std::ranges::includes(RewrittenIn, F.Functions);
    });
    if (!all_of(N.Findings, isBesideThePoint))
      erase_if(N.Findings, isBesideThePoint);
  }
}

void keepWhatMatters(Report &R) {
  for (SourceFile &File : R.Files)
    keepWhatMatters(File.Nests, isLibraryFile(File.Path));
}

Report assemble(std::vector<Compiled> Units) {
  std::map<std::string, std::vector<Nest>> ByFile;
  for (Compiled &Unit : Units)
    for (Nest &Piece : std::exchange(Unit.Nests, {}))
      ByFile[Piece.Path].push_back(std::move(Piece));

  Report R;
  R.Units = std::move(Units);
  for (auto &[Path, Pieces] : ByFile)
    R.Files.push_back({Path, readLines(Path), mergeNests(std::move(Pieces))});
  return R;
}

} // namespace nestfold::explain
