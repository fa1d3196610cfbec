#include "core/run/pieces.hpp"

#include <sluice/sdk/text.hpp>

namespace sluice {
namespace {

class PieceReader {
 public:
  PieceReader(const PieceReading& reading, JobResult& result, const std::function<void(Piece)>& read)
      : reading_{reading}, gate_{reading.reader.spool()}, result_{result}, read_{read} {}

  void read_all() {
    result_.pieces = reading_.job.pieces;
    read_or_halve({});
  }

 private:
  [[nodiscard]] std::int64_t rows_in(Piece piece) const {
    return reading_.job.rows == 0 ? 0 : std::max<std::int64_t>(1, reading_.job.rows / piece.modulus);
  }

  // Once one piece has proved too large, those of its size are halved without being tried.
  void read_or_halve(Piece piece) {
    const bool can_halve = !reading_.model.split_by.empty() && piece.modulus < max_pieces;
    if (piece.modulus >= result_.pieces && !(can_halve && gate_.is_too_large(rows_in(piece)))) {
      const std::optional<Error> failure = read_alone_if_need_be(piece);
      if (!failure) return;
      if (!can_halve) throw does_not_fit(*failure);
      log::warn(reading_.subject, formatted("out of spool by itself; splitting by {}", reading_.model.split_by));
    }
    result_.pieces = std::max(result_.pieces, 2 * piece.modulus);
    for (const Piece half : piece.halves()) read_or_halve(half);
  }

  /// The error, if the piece ran out of spool with no company.
  std::optional<Error> read_alone_if_need_be(Piece piece) {
    for (bool alone = false;; alone = true) {
      const auto arrived = std::chrono::steady_clock::now();
      const SpoolGate::Pass pass = gate_.enter(rows_in(piece), alone, reading_.reader.stop_token());
      result_.wait += std::chrono::steady_clock::now() - arrived;
      try {
        read_(piece);
        pass.succeeded();
        return std::nullopt;
      } catch (const Error& error) {
        if (error.kind != ErrorKind::out_of_spool) throw;
        ++result_.spool_errors;
        if (pass.ran_out(piece.is_whole())) return error;
      }
      log::warn(reading_.subject, "out of spool; running fewer queries at once, and this one alone");
    }
  }

  [[nodiscard]] Error does_not_fit(const Error& cause) const {
    const Job& job = reading_.job;
    const std::string& split_by = reading_.model.split_by;
    const std::string what = job.partition ? "partition " + job.id : "the query";
    const std::string cure = split_by.empty()
                                 ? "by itself; set split_by to a column with many values, or ask for more spool"
                                 : formatted(
                                       "even in {} pieces, so too many rows share one {}; choose a split_by with more "
                                       "values, or ask for more spool",
                                       max_pieces, split_by);
    Error error{cause.kind, formatted("{} runs out of spool {}\n{}", what, cure, cause.what()), cause.native_code};
    error.statement = cause.statement;
    return error;
  }

  const PieceReading& reading_;
  SpoolGate& gate_;
  JobResult& result_;
  const std::function<void(Piece)>& read_;
};

}  // namespace

void read_in_pieces(const PieceReading& reading, JobResult& result, const std::function<void(Piece)>& read) {
  PieceReader{reading, result, read}.read_all();
}

}  // namespace sluice
