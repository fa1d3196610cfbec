#include "core/base/random_id.hpp"

#include <boost/uuid/random_generator.hpp>
#include <boost/uuid/uuid_io.hpp>

namespace sluice {

std::string new_id() { return to_string(boost::uuids::random_generator{}()); }

}  // namespace sluice
