// The add-on of shop.js.
#include <node_api.h>

#include "bridge.h"

static napi_value number(napi_env node, int value) {
  napi_value result = NULL;
  napi_create_int32(node, value, &result);
  return result;
}

// The numbers are those that shop.js passes.
static napi_value control(napi_env node, napi_callback_info call) {
  enum { say_ready, is_finishing };
  size_t count = 1;
  napi_value argument = NULL;
  int32_t request = 0;
  napi_get_cb_info(node, call, &count, &argument, NULL, NULL);
  napi_get_value_int32(node, argument, &request);
  if (request == say_ready) ready_for_nudges();
  return number(node, request == is_finishing ? finishing : nudges);
}

KEEP static napi_value through_native(napi_env node, napi_callback_info call) {
  size_t count = 1;
  napi_value called_back = NULL;
  napi_value self = NULL;
  napi_get_cb_info(node, call, &count, &called_back, &self, NULL);
  native_work();
  napi_call_function(node, self, called_back, 0, NULL, NULL);
  return NULL;
}

NAPI_MODULE_INIT() {
  const napi_property_descriptor functions[] = {{.utf8name = "control", .method = control},
                                                {.utf8name = "throughNative", .method = through_native}};
  napi_define_properties(env, exports, 2, functions);
  return exports;
}
