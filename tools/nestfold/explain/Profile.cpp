#include "explain/Profile.h"

#include "Toolchain.h"
#include "explain/Units.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/DebugInfo/Symbolize/Symbolize.h"
#include "llvm/Object/BuildID.h"
#include "llvm/Object/ELFObjectFile.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/MemoryBuffer.h"

#include <map>

using namespace llvm;

namespace nestfold::explain {

namespace {
/// A program or a library, as `perf` saw it.
struct Image {
  struct Mapping {
    uint64_t Process, Start, Size, Offset;
  };
  std::vector<Mapping> Mappings;
  /// By the offset in the file.
  std::map<uint64_t, double> Periods;
  double Total = 0;
  std::string BuildID;

  void add(uint64_t Process, uint64_t Address, double Period) {
    Total += Period;
    // A forked process has its parent's mappings.
    const Mapping *Best = nullptr;
    for (const Mapping &M : Mappings)
      if (Address - M.Start < M.Size &&
          (!Best || M.Process == Process || Best->Process != Process))
        Best = &M;
    if (Best)
      Periods[Address - Best->Start + Best->Offset] += Period;
  }
};
} // namespace

static uint64_t consumeNumber(StringRef &Text, unsigned Radix) {
  uint64_t Number = 0;
  Text = Text.ltrim(" [(@)");
  Text.consume_front("0x");
  (void)Text.consumeInteger(Radix, Number);
  return Number;
}

/// Reads the two kinds of line that we ask `perf script` for:
///   7 PERF_RECORD_MMAP2 7/7: [0x5000(0x1000) @ 0x2000 ...]: r-xp /bin/app
///   7 250000 5a10 (/bin/app)
static void readEvent(StringRef Line, std::map<std::string, Image> &Images) {
  uint64_t Process = consumeNumber(Line, 10);
  if (Line.contains("PERF_RECORD_MMAP")) {
    auto [Range, File] = Line.split(": [").second.split("]: ");
    Images[File.split(' ').second.str()].Mappings.push_back(
        {Process, consumeNumber(Range, 16), consumeNumber(Range, 16),
         consumeNumber(Range, 16)});
    return;
  }
  uint64_t Period = consumeNumber(Line, 10), Address = consumeNumber(Line, 16);
  if (Period && Line.consume_front(" (") && Line.consume_back(")"))
    Images[Line.str()].add(Process, Address, double(Period));
}

static Expected<std::string> askPerf(StringRef Path, const CommandLine &Args) {
  if (Error Missing = findProgram("perf").takeError())
    return createStringError(toString(std::move(Missing)) +
                             ", which is needed to read '" + Path + "'");
  // perf would otherwise download debug information.
  CommandLine Command{"env", "DEBUGINFOD_URLS=", "perf"};
  append_range(Command, Args);
  append_values(Command, "-i", Path.str());
  Expected<Finished> Answer = runCapturing(Command);
  if (!Answer)
    return Answer.takeError();
  if (Answer->Status != 0)
    return createStringError("perf cannot read '" + Path + "':\n" +
                             StringRef(Answer->Output).take_back(400).trim());
  return std::move(Answer->Output);
}

static std::optional<uint64_t> addressOf(const object::ELFObjectFileBase &File,
                                         uint64_t Offset) {
  for (object::ELFSectionRef Section : File.sections())
    if (Section.isText() && Offset - Section.getOffset() < Section.getSize())
      return Section.getAddress() + Offset - Section.getOffset();
  return std::nullopt;
}

/// Adds the samples of \p Seen to \p Into. The error says what is amiss.
static Error locate(const std::string &Path, const Image &Seen, double Total,
                    Profile &Into) {
  auto Opened = object::ObjectFile::createObjectFile(Path);
  if (!Opened)
    return createStringError("cannot read " + Path + ": " +
                             toString(Opened.takeError()));
  const auto *File = dyn_cast<object::ELFObjectFileBase>(Opened->getBinary());
  if (!File)
    return createStringError(Path + " is not an ELF file");
  // perf may pad an ID with zeros.
  if (!Seen.BuildID.empty() &&
      !StringRef(Seen.BuildID)
           .starts_with_insensitive(toHex(object::getBuildID(File))))
    return createStringError(Path + " has been rebuilt since it was profiled");

  symbolize::LLVMSymbolizer::Options Raw;
  Raw.Demangle = false;
  symbolize::LLVMSymbolizer Symbolizer(Raw);
  bool HasLines = false;
  for (auto [Offset, Period] : Seen.Periods) {
    std::optional<uint64_t> Address = addressOf(*File, Offset);
    if (!Address)
      continue;
    auto Calls = Symbolizer.symbolizeInlinedCode(
        Path, {*Address, object::SectionedAddress::UndefSection});
    if (!Calls)
      return Calls.takeError();
    Sample &Found = Into.Samples.emplace_back();
    Found.Share = Period / Total;
    for (unsigned I = 0; I < Calls->getNumberOfFrames(); ++I) {
      const DILineInfo &Frame = Calls->getFrame(I);
      Found.Symbol = Frame.FunctionName;
      if (Frame.Line || Frame.StartLine)
        Found.Frames.push_back({absolutePath(Frame.FileName), Frame.Line});
    }
    HasLines |= !Found.Frames.empty();
  }
  if (!HasLines && Path == Into.Program)
    return createStringError(Path + " was built without -g, so a function's " +
                             "time is divided among its nests by estimate");
  return Error::success();
}

static Error readSamples(Profile &Into) {
  Expected<std::string> Events = askPerf(
      Into.Name, {"script", "-G", "-Fpid,period,ip,dso", "--show-mmap-events"});
  if (!Events)
    return Events.takeError();
  std::map<std::string, Image> Images;
  for (StringRef Line : split(*Events, '\n'))
    readEvent(Line, Images);
  std::string IDs = expectedToOptional(askPerf(Into.Name, {"buildid-list"}))
                        .value_or(std::string());
  for (StringRef Line : split(IDs, '\n'))
    if (auto [ID, Path] = Line.split(' '); all_of(ID, isHexDigit))
      Images[Path.ltrim().str()].BuildID = ID;

  double Total = 0, Most = 0;
  for (const auto &[Path, Seen] : Images) {
    Total += Seen.Total;
    if (Path.starts_with("/") && Seen.Total > Most)
      std::tie(Most, Into.Program) = std::pair(Seen.Total, Path);
  }
  if (Most == 0)
    return createStringError("'" + Into.Name + "' has no samples of a program");
  for (const auto &[Path, Seen] : Images)
    if (Path.starts_with("/") && !Seen.Periods.empty())
      if (Error Amiss = locate(Path, Seen, Total, Into))
        Into.Notes.push_back(toString(std::move(Amiss)));
  return Error::success();
}

/// perf reads a file that was cut short as far as it goes, or crashes. The
/// header says where the samples end, and a table of further sections follows.
static bool isWholePerfFile(StringRef Bytes) {
  constexpr uint64_t PipeHeader = 16, FileHeader = 104, Entry = 16;
  auto At = [&](uint64_t Offset) {
    return support::endian::read64le(Bytes.data() + Offset);
  };
  auto Holds = [&](uint64_t Offset, uint64_t Size) {
    return Offset <= Bytes.size() && Size <= Bytes.size() - Offset;
  };
  if (Holds(0, PipeHeader) && At(8) == PipeHeader)
    return true;
  if (!Holds(0, FileHeader) || At(48) == 0 || !Holds(At(40), At(48)))
    return false;
  uint64_t Table = At(40) + At(48);
  for (int Left = llvm::popcount(At(72)); Left > 0; --Left, Table += Entry)
    if (!Holds(Table, Entry) || !Holds(At(Table), At(Table + 8)))
      return false;
  return true;
}

static Error readCounts(Profile &Into, const ScratchDirectory &Scratch) {
  Expected<std::string> Tool = findLLVMTool("llvm-profdata");
  if (!Tool)
    return Tool.takeError();
  Into.Counts = Scratch.file("counts.profdata");
  Expected<Finished> Merged = runCapturing(
      {*Tool, "merge", "-o", Into.Counts, absolutePath(Into.Name)});
  if (!Merged)
    return Merged.takeError();
  if (Merged->Status != 0)
    return createStringError("'" + Into.Name +
                             "' is truncated, or is no profile from perf or " +
                             "from instrumentation:\n" +
                             StringRef(Merged->Output).split('\n').first);
  return Error::success();
}

Expected<Profile> readProfile(StringRef Path, const ScratchDirectory &Scratch) {
  auto File = MemoryBuffer::getFile(Path, /*IsText=*/false,
                                    /*RequiresNullTerminator=*/false);
  if (!File)
    return createFileError(Path, File.getError());
  StringRef Bytes = (*File)->getBuffer();
  if (Bytes.empty())
    return createStringError("the profile '" + Path + "' is empty");
  bool IsFromPerf = Bytes.starts_with("PERFILE2");
  if (IsFromPerf && !isWholePerfFile(Bytes))
    return createStringError("the profile '" + Path + "' is truncated");
  Profile Read;
  Read.Name = Path;
  if (Error Unread = IsFromPerf ? readSamples(Read) : readCounts(Read, Scratch))
    return Unread;
  return Read;
}

} // namespace nestfold::explain
