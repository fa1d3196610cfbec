// Links across the ABI. Here it is the adapter that calls the host.

#include <sluice/sdk/marshal.hpp>

namespace sluice::marshal {
namespace {

thread_local Arena last_link_result;

template <class T>
auto kept_until_next_call(T value) {
  last_link_result = {};
  return pointer_to_c(last_link_result, last_link_result.keep(std::move(value)));
}

class HostLink final : public Link {
 public:
  explicit HostLink(const SluiceLinks& links) : links_{links} {
    if (const SluiceStatus failure = links_.open(links_.host, &link_)) throw from_c(failure);
  }
  HostLink(const HostLink&) = delete;
  HostLink& operator=(const HostLink&) = delete;
  ~HostLink() override { links_.close(link_); }

  Reply send(const std::string& sql) override { return from_c(links_.send(link_, sql.c_str())); }
  void cancel() noexcept override { links_.cancel(link_); }

 private:
  SluiceLinks links_;
  void* link_ = nullptr;
};

}  // namespace

SluiceReply to_c(Arena& arena, const Reply& reply) {
  return {.size = sizeof(SluiceReply),
          .rows = pointer_to_c(arena, reply.rows),
          .changed = reply.changed,
          .error = reply.error.c_str(),
          .sqlstate = reply.sqlstate.c_str(),
          .native_code = reply.native_code,
          .lost = reply.lost ? 1 : 0,
          .columns = array_to_c(arena, reply.columns),
          .column_count = reply.columns.size()};
}

Reply from_c(const SluiceReply* given) {
  const auto c = copy_of(given);
  return {from_c(c.rows),
          c.changed,
          from_c(c.error),
          from_c(c.sqlstate),
          c.native_code,
          c.lost != 0,
          from_c(c.columns, c.column_count)};
}

SluiceLinks to_c(const OpenLink& open) {
  return {.size = sizeof(SluiceLinks),
          .host = const_cast<OpenLink*>(&open),
          .open = [](void* host, void** link) -> SluiceStatus {
            try {
              *link = (*static_cast<const OpenLink*>(host))().release();
              return nullptr;
            } catch (const Error& error) {
              return kept_until_next_call(error);
            }
          },
          .send = [](void* link, const char* sql) { return kept_until_next_call(static_cast<Link*>(link)->send(sql)); },
          .cancel = [](void* link) { static_cast<Link*>(link)->cancel(); },
          .close = [](void* link) { delete static_cast<Link*>(link); }};
}

OpenLink from_c(const SluiceLinks* given) {
  return [links = copy_of(given)] { return std::make_unique<HostLink>(links); };
}

}  // namespace sluice::marshal
