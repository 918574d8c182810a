#pragma once

#include <functional>
#include <optional>

#include "symbols/helper_process.h"

// Messages between a helper and its parent. Files travel as descriptors.
namespace sampler::symbols {

// Asked after each tenth of a second in which the other side has done nothing. Null waits for ever.
using GivesUp = std::function<bool()>;

bool send_message(int socket, const HelperMessage& message, const GivesUp& gives_up);
std::optional<HelperMessage> receive_message(int socket, const GivesUp& gives_up);

}  // namespace sampler::symbols
