/* Written in C, which also shows that the ABI header needs no C++. */

#include <sluice/adapter.h>

#if defined(FUTURE)
const SluiceAdapter* sluice_adapter_entry(int32_t host_abi_version) {
  static SluiceAdapter adapter = {.size = sizeof(SluiceAdapter)};
  adapter.abi_version = host_abi_version + 1;
  return &adapter;
}
#elif defined(PAST)
const SluiceAdapter* sluice_adapter_entry(int32_t host_abi_version) {
  static const SluiceAdapter adapter = {.size = offsetof(SluiceAdapter, publish_parts), .abi_version = 1};
  (void)host_abi_version;
  return &adapter;
}
#elif defined(DECLINING)
const SluiceAdapter* sluice_adapter_entry(int32_t host_abi_version) {
  (void)host_abi_version;
  return NULL;
}
#endif
