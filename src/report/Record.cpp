#include "report/Record.h"

#include "report/Source.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/Support/FileSystem.h"

using namespace llvm;

namespace nestfold {

std::string encodeBytes(StringRef Bytes) {
  std::string Text;
  for (unsigned Byte : Bytes.bytes())
    if (Byte < 0x80)
      Text += char(Byte);
    else
      Text += {char(0xC0 | Byte >> 6), char(0x80 | (Byte & 0x3F))};
  return Text;
}

std::string decodeBytes(StringRef Text) {
  std::string Bytes;
  unsigned Lead = 0;
  for (unsigned Byte : Text.bytes())
    if (Byte >= 0xC0)
      Lead = Byte;
    else
      Bytes += char(Byte < 0x80 ? Byte : Lead << 6 | (Byte & 0x3F));
  return Bytes;
}

void record(StringRef File, const Loop &L, json::Object Fields) {
  record(File, *L.getHeader()->getParent(), startOf(L), std::move(Fields));
}

void record(StringRef File, const Function &F, const DILocation *Start,
            json::Object Fields) {
  Fields["symbol"] = encodeBytes(F.getName());
  if (Start) {
    Fields["path"] = encodeBytes(pathOf(*Start->getScope()));
    Fields["line"] = Start->getLine();
    Fields["column"] = Start->getColumn();
  }
  std::string Line;
  raw_string_ostream(Line) << json::Value(std::move(Fields)) << '\n';

  std::error_code Failure;
  raw_fd_ostream OS(File, Failure, sys::fs::OF_Append);
  if (Failure)
    reportFatalUsageError(createFileError(File, Failure));
  // One write keeps the line whole.
  OS.SetUnbuffered();
  OS << Line;
}

} // namespace nestfold
