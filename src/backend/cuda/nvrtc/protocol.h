/* How the plugin and berth-nvrtc talk: berth-nvrtc CAPABILITY RELEASE SOURCE.
 *
 * CAPABILITY is as in 90. RELEASE is the one that NVRTC must be, as in 13000, or 0 for any. The
 * program writes machine code and then END_OF_BINARY, or else a message. Its exit status would not
 * do, since the plugin's host may have collected that. */
#pragma once

#define NVRTC_PROGRAM "berth-nvrtc"
#define END_OF_BINARY "\nberth-nvrtc: compiled\n"
