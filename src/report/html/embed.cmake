# Assembles PAGE from this folder, and writes it to OUTPUT as the two C++ constants that go
# around its data. STYLES become one sheet and SCRIPTS one module, in the order given.

# Sets `out` to the base64 of the SHA-256 of `text`, by which a Content-Security-Policy allows it.
function(policy_hash out text)
  set(alphabet ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/)
  string(SHA256 hex "${text}")
  set(digits "")
  foreach(at RANGE 0 63 3) # three hexadecimal digits make two of base64
    string(SUBSTRING "${hex}00" ${at} 3 bits)
    foreach(expression "0x${bits} / 64" "0x${bits} % 64")
      math(EXPR index "${expression}")
      string(SUBSTRING ${alphabet} ${index} 1 digit)
      string(APPEND digits ${digit})
    endforeach()
  endforeach()
  string(SUBSTRING ${digits} 0 43 digits)
  set(${out} "sha256-${digits}=" PARENT_SCOPE)
endfunction()

function(concatenate out) # files...
  set(text "")
  foreach(name ${ARGN})
    file(READ ${CMAKE_CURRENT_LIST_DIR}/${name} content)
    string(APPEND text "\n${content}")
  endforeach()
  set(${out} "${text}" PARENT_SCOPE)
endfunction()

file(READ ${CMAKE_CURRENT_LIST_DIR}/${PAGE} page)
concatenate(STYLE ${STYLES})
concatenate(SCRIPT ${SCRIPTS})
policy_hash(STYLE_HASH "${STYLE}")
policy_hash(SCRIPT_HASH "${SCRIPT}")
set(DATA ")page\";\nconstexpr std::string_view kPageAfterData = R\"page(")
string(CONFIGURE "${page}" page @ONLY)
file(WRITE ${OUTPUT} "constexpr std::string_view kPageBeforeData = R\"page(${page})page\";\n")
