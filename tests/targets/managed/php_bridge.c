// The extension of shop.php.
#include <php.h>

#include "bridge.h"

static void say_ready(INTERNAL_FUNCTION_PARAMETERS) {
  (void)execute_data;
  ready_for_nudges();
  RETURN_NULL();
}

static void is_finishing(INTERNAL_FUNCTION_PARAMETERS) {
  (void)execute_data;
  RETURN_LONG(finishing);
}

static void count_nudges(INTERNAL_FUNCTION_PARAMETERS) {
  (void)execute_data;
  RETURN_LONG(nudges);
}

KEEP static void through_native(INTERNAL_FUNCTION_PARAMETERS) {
  native_work();
  call_user_function(NULL, NULL, ZEND_CALL_ARG(execute_data, 1), return_value, 0, NULL);
  RETURN_NULL();
}

static const zend_internal_arg_info no_arguments[] = {{0}};
static const zend_internal_arg_info one_argument[] = {{0}, {.name = "called_back"}};

zend_module_entry* get_module(void) {
  static const zend_function_entry functions[] = {{.fname = "ready", say_ready, no_arguments},
                                                  {.fname = "finishing", is_finishing, no_arguments},
                                                  {.fname = "nudges", count_nudges, no_arguments},
                                                  {.fname = "call_native", through_native, one_argument, 1},
                                                  {0}};
  static zend_module_entry module = {STANDARD_MODULE_HEADER, "bridge", functions, .build_id = ZEND_MODULE_BUILD_ID};
  return &module;
}
