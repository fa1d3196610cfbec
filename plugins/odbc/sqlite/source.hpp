#pragma once

// `dialect = "sqlite"`: a SQLite file as a recipe's source.

#include <memory>

#include <sluice/sdk/dialect.hpp>

namespace sluice::generic::sqlite {

std::unique_ptr<Connection> connect(const Options& options);
std::unique_ptr<Dialect> make_dialect();

}  // namespace sluice::generic::sqlite
