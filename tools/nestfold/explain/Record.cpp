#include "explain/Record.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/Remarks/Remark.h"
#include "llvm/Remarks/RemarkParser.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace llvm;

namespace nestfold::explain {

static StringRef argument(const remarks::Remark &R, StringRef Key) {
  for (const remarks::Argument &Arg : R.Args)
    if (Arg.Key == Key)
      return Arg.Val;
  return "";
}

/// "scale" for `void scale<float>(float *, int)`, and for flang's
/// `_QMkernelsPscale`.
static std::string shortNameOf(StringRef Symbol) {
  if (Symbol == "_QQmain")
    return "the main program";
  if (Symbol.starts_with("_Q") && Symbol.contains('P'))
    return Symbol.rsplit('P').second.str();
  ItaniumPartialDemangler Parts;
  std::string Name = Symbol.str();
  if (Parts.partialDemangle(Name.c_str()) || !Parts.isFunction())
    return Name;
  std::unique_ptr<char, decltype(&std::free)> Text(
      Parts.getFunctionName(nullptr, nullptr), std::free);
  return Text.get();
}

static Finding findingOf(const remarks::Remark &R) {
  Finding F;
  if (R.Loc) {
    F.Line = R.Loc->SourceLine;
    F.Column = R.Loc->SourceColumn;
  }
  F.Pass = R.PassName.split('-').second;
  F.Applied = R.RemarkType == remarks::Type::Passed;
  F.Name = R.RemarkName;
  F.Message = printable(argument(R, "Message"));
  if (!F.Applied && !R.Args.empty() && R.Args.front().Key == "String")
    F.Message = R.Args.front().Val.str() + ": " + F.Message;
  F.Guard = printable(argument(R, "Guard"));
  F.Remedy = argument(R, "Remedy");
  F.Functions = {printable(shortNameOf(R.FunctionName))};
  return F;
}

namespace {
class PieceReader {
public:
  explicit PieceReader(const Unit &U) : U(U) {}
  std::vector<Nest> Pieces;

  void read(const remarks::Remark &R) {
    bool ListsNest = R.PassName == "nestfold-nests";
    if (!ListsNest && R.RemarkType != remarks::Type::Passed &&
        R.RemarkType != remarks::Type::Missed)
      return;
    Nest &Piece = Pieces.emplace_back();
    Piece.Path = R.Loc ? pathOf(R) : U.Source;
    Piece.FirstLine = Piece.LastLine = R.Loc ? R.Loc->SourceLine : 0;
    if (ListsNest) {
      (void)argument(R, "LastLine").getAsInteger(10, Piece.LastLine);
      Piece.Function = printable(shortNameOf(argument(R, "SourceFunction")));
    } else {
      Piece.Findings.push_back(findingOf(R));
      Piece.Function = *Piece.Findings.front().Functions.begin();
    }
  }

private:
  /// A remark's own file name is relative to a directory that it does not
  /// give. A nest is listed, with its full path, before its other remarks.
  const std::string &pathOf(const remarks::Remark &R) {
    StringRef Given = argument(R, "Path");
    std::string &Known = Paths[R.Loc->SourceFilePath];
    if (!Given.empty() || Known.empty())
      Known = absolutePath(Given.empty() ? R.Loc->SourceFilePath : Given,
                           U.Directory);
    return Known;
  }

  const Unit &U;
  StringMap<std::string> Paths;
};
} // namespace

Expected<std::vector<Nest>> readRecord(StringRef Path, const Unit &U) {
  // A compiler that has nothing to optimise writes no record.
  auto File = MemoryBuffer::getFile(Path);
  if (!File || (*File)->getBufferSize() == 0)
    return std::vector<Nest>();
  auto Parser = remarks::createRemarkParserFromMeta(remarks::Format::Bitstream,
                                                    (*File)->getBuffer());
  if (!Parser)
    return Parser.takeError();

  PieceReader Reader(U);
  Expected<std::unique_ptr<remarks::Remark>> Next = (*Parser)->next();
  for (; Next; Next = (*Parser)->next())
    Reader.read(**Next);
  if (Error Broken = handleErrors(Next.takeError(),
                                  [](const remarks::EndOfFileError &) {}))
    return Broken;
  return std::move(Reader.Pieces);
}

} // namespace nestfold::explain
