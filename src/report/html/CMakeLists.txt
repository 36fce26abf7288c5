# The pages' markup, style and scripts, built into the library `report`.
set(scripts elements.js model.js node.js map.js problems.js summary.js main.js)
set(styles page.css elements.css node.css map.css problems.css summary.css media.css)

function(embed_page name page scripts styles)
  set(embedded ${CMAKE_CURRENT_BINARY_DIR}/embedded_${name}.inc)
  add_custom_command(OUTPUT ${embedded}
    COMMAND ${CMAKE_COMMAND} -DPAGE=${page} "-DSCRIPTS=${scripts}" "-DSTYLES=${styles}"
            -DOUTPUT=${embedded} -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
    DEPENDS ${scripts} ${styles} ${page} embed.cmake VERBATIM)
  add_custom_target(html_${name} DEPENDS ${embedded})
  add_dependencies(report html_${name})
  add_dependencies(generated html_${name})
endfunction()

embed_page(page page.html "${scripts}" "${styles}")
embed_page(history ../history/page.html "elements.js;../history/chart.js;../history/main.js"
           "page.css;elements.css;summary.css;../history/chart.css;media.css")
target_include_directories(report PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
