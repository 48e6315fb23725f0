add_executable(launcher launcher.c)

# What the wheel holds beside the package. SHAPEGUARD_NOTICES is a folder of licence notices.
if(SKBUILD)
  install(TARGETS shapeguard DESTINATION shapeguard/bin COMPONENT wheel)
  install(PROGRAMS $<TARGET_FILE:launcher> RENAME shapeguard DESTINATION ${SKBUILD_SCRIPTS_DIR}
          COMPONENT wheel)
  if(SHAPEGUARD_NOTICES)
    install(DIRECTORY ${SHAPEGUARD_NOTICES}/ DESTINATION ${SKBUILD_METADATA_DIR}/licenses
            COMPONENT wheel)
  endif()
endif()
