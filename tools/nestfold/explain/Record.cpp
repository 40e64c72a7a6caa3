#include "explain/Record.h"

#include "report/Describe.h"
#include "report/Record.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace llvm;

namespace nestfold::explain {

static std::string textOf(const json::Object &Fields, StringRef Key) {
  return decodeBytes(Fields.getString(Key).value_or(""));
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
    return readableName(Name);
  std::unique_ptr<char, decltype(&std::free)> Text(
      Parts.getFunctionName(nullptr, nullptr), std::free);
  return Text.get();
}

static Finding findingOf(const json::Object &Fields) {
  Finding F;
  F.Line = Fields.getInteger("line").value_or(0);
  F.Column = Fields.getInteger("column").value_or(0);
  F.Pass = StringRef(textOf(Fields, "pass")).split('-').second;
  F.Applied = Fields.getBoolean("applied").value_or(false);
  F.Name = textOf(Fields, "name");
  F.Message = printable(textOf(Fields, "message"));
  F.Guard = printable(textOf(Fields, "guard"));
  F.Remedy = textOf(Fields, "remedy");
  F.Gain = Fields.getNumber("gain").value_or(0);
  F.CodeBytes = Fields.getInteger("code_bytes").value_or(0);
  F.Functions = {printable(shortNameOf(textOf(Fields, "symbol")))};
  return F;
}

static Nest pieceOf(const json::Object &Fields) {
  Nest Piece;
  Piece.FirstLine = Fields.getInteger("line").value_or(0);
  Piece.LastLine = Fields.getInteger("last_line").value_or(Piece.FirstLine);
  Piece.Function = printable(shortNameOf(
      textOf(Fields, Fields.get("function") ? "function" : "symbol")));
  if (std::optional<double> Work = Fields.getNumber("work")) {
    Piece.WorkIn[textOf(Fields, "symbol")] = *Work;
    Piece.Counted = Fields.getBoolean("counted").value_or(false);
  } else {
    Piece.Findings.push_back(findingOf(Fields));
  }
  return Piece;
}

Expected<std::vector<Nest>> readRecord(StringRef Path, const Unit &U) {
  std::vector<Nest> Pieces;
  // A compiler that meets no loop writes no record.
  auto File = MemoryBuffer::getFile(Path);
  if (!File)
    return Pieces;
  StringMap<std::string> Paths{{"", U.Source}};
  for (StringRef Line : split((*File)->getBuffer().rtrim(), '\n')) {
    Expected<json::Value> Entry = json::parse(Line);
    if (!Entry)
      return Entry.takeError();
    if (const json::Object *Fields = Entry->getAsObject()) {
      auto [Known, IsNew] = Paths.try_emplace(textOf(*Fields, "path"));
      if (IsNew)
        Known->second = absolutePath(Known->first(), U.Directory);
      Pieces.emplace_back(pieceOf(*Fields)).Path = Known->second;
    }
  }
  return Pieces;
}

} // namespace nestfold::explain
