find_package(GTest REQUIRED)
find_library(RAPIDCHECK_LIBRARY rapidcheck REQUIRED)
include(GoogleTest)

# Everything that a guest needs lies in this one folder.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/bin)
add_subdirectory(fixtures)

phaseprof_library(test_support support phaseprof_exporters GTest::gmock)
set(folders SOURCE_FOLDER="${PROJECT_SOURCE_DIR}" BUILD_FOLDER="${PROJECT_BINARY_DIR}")
target_compile_definitions(phaseprof_test_support PRIVATE ${folders})
# Tests are many and short, so it is their compiling that takes the time.
target_compile_options(phaseprof_test_support PUBLIC -O0 -U_FORTIFY_SOURCE)

foreach(tier unit root systems)
  file(GLOB sources CONFIGURE_DEPENDS ${tier}/*.cpp)
  add_executable(${tier}_tests ${sources})
  target_link_libraries(${tier}_tests PRIVATE phaseprof_test_support phaseprof_service GTest::gmock_main)
  phaseprof_unity(${tier}_tests 10)
  add_dependencies(${tier}_tests phaseprof fixtures)
endforeach()
target_link_libraries(unit_tests PRIVATE phaseprof_fuzz ${RAPIDCHECK_LIBRARY})

# This fails to link if code that runs as root calls a parser that belongs in the sandbox.
add_executable(sandbox_boundary boundary/main.cpp)
foreach(library analysis base calls capture causes exporters files gate graph ipc naming phases pipeline
                probes process runtimes sandbox service socket steps store unwind unwind_tables waits)
  target_link_libraries(sandbox_boundary PRIVATE phaseprof_${library})
  target_link_options(sandbox_boundary PRIVATE
    LINKER:--whole-archive,$<TARGET_FILE:phaseprof_${library}>,--no-whole-archive)
endforeach()

phaseprof_library(fuzz fuzz phaseprof_service phaseprof_sandboxed phaseprof_socket)
target_compile_definitions(phaseprof_fuzz PRIVATE ${folders})
target_compile_options(phaseprof_fuzz PRIVATE -O0 -U_FORTIFY_SOURCE)
add_library(fuzz_driver OBJECT fuzz_driver/main.cpp)
target_link_libraries(fuzz_driver PUBLIC phaseprof_fuzz)
if(PHASEPROF_SANITIZE MATCHES fuzzer)
  add_executable(fuzz $<TARGET_OBJECTS:fuzz_driver>)
  target_link_libraries(fuzz PRIVATE phaseprof_fuzz -fsanitize=fuzzer)
  add_dependencies(fuzz phaseprof fixtures)
endif()

add_executable(utilization_bench bench/utilization.cpp)
target_link_libraries(utilization_bench PRIVATE phaseprof_analysis)
add_executable(json_bench bench/json.cpp)
target_link_libraries(json_bench PRIVATE phaseprof_exporters)
add_executable(large_host_bench bench/large_host.cpp)
target_link_libraries(large_host_bench PRIVATE phaseprof_service phaseprof_sandboxed)

gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
  PROPERTIES LABELS unit TIMEOUT 300 ENVIRONMENT RC_PARAMS=seed=1)
# Installed and Guest* change the machine or look at all of it. Peer* and Load* need toolchains or
# speed, and so run in a guest only in place of a host that forbids BPF.
gtest_discover_tests(root_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES TEST_FILTER -Guest*:Installed.*
  PROPERTIES LABELS root TIMEOUT 900 RUN_SERIAL ON)

add_test(NAME monitoring.config
  COMMAND promtool check config ${PROJECT_SOURCE_DIR}/exporters/prometheus/scrape.yml)
add_test(NAME monitoring.alerts
  COMMAND promtool test rules ${CMAKE_CURRENT_SOURCE_DIR}/monitoring/alerts_test.yml)
add_test(NAME monitoring.dashboard COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/monitoring/check-dashboard)
set_tests_properties(monitoring.config monitoring.alerts monitoring.dashboard PROPERTIES
  LABELS unit TIMEOUT 600)

add_test(NAME page.vectors COMMAND node ${CMAKE_CURRENT_SOURCE_DIR}/vectors/page_test.js ${ESBUILD})
set_tests_properties(page.vectors PROPERTIES LABELS unit TIMEOUT 300)

# The tiers below use the packages that scripts/test has built.
gtest_discover_tests(systems_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES TEST_FILTER -Arm64*
  PROPERTIES LABELS systems TIMEOUT 900)
add_test(NAME debian-13 COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/systems/debian-13 --short)
set_tests_properties(debian-13 PROPERTIES LABELS systems TIMEOUT 1800 COST 500)
add_test(NAME arm64 COMMAND systems_tests --gtest_filter=Arm64.*)
set_tests_properties(arm64 PROPERTIES LABELS systems TIMEOUT 3600 COST 1000)
add_test(NAME arm64.long COMMAND systems_tests --gtest_filter=Arm64Long.*)
set_tests_properties(arm64.long PROPERTIES LABELS long TIMEOUT 3600)

# guest_test(NAME TIER KERNEL FILTER [VARIABLE=VALUE...]): runs those root tests in a guest.
function(guest_test name tier kernel filter)
  add_test(NAME guest.${name}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/guest/run ${kernel} $<TARGET_FILE:root_tests> --gtest_filter=${filter})
  set_tests_properties(guest.${name} PROPERTIES LABELS ${tier} TIMEOUT 30000
    ENVIRONMENT "PHASEPROF_BUILD_DIR=${PROJECT_BINARY_DIR};GUEST_TIMEOUT=2300;${ARGN}")
endfunction()

# Emulation is slow. So the guest tier runs on both kernels only the tests that depend most on the
# kernel, and shares out the others. The long tier runs each share on the other kernel.
set(on_both Guest.*:Markers.*:Containers.*:Graph.AStepSays*)
set(first_share Guest*:*Markers.*:Places.*:SwitchWindows.*)
set(second_share Harmless.*:*HarmlessMishaps.*:Targets.*:Steps.*)
string(APPEND second_share :Graph.AFileIs*:Graph.Redirections*:Graph.AnInput*:Waiting.TheReason*:Waiting.OffCpu*)
guest_test(6.1 guest 6.1 ${on_both}:${first_share})
guest_test(6.12 guest 6.12 ${on_both}:${second_share})
guest_test(6.1.rest long 6.1 ${second_share})
guest_test(6.12.rest long 6.12 ${first_share})
set_tests_properties(guest.6.1 guest.6.12 PROPERTIES COST 2000)
guest_test(6.1.systemd guest 6.1 Installed.FromInstallationToRemoval GUEST_SYSTEMD=1)
guest_test(6.12.systemd long 6.12 Installed.FromInstallationToRemoval GUEST_SYSTEMD=1)
guest_test(6.12.tarball systems 6.12 Installed.FromTheTarball GUEST_SYSTEMD=1)
guest_test(root_tier stand_in 6.12 -Guest*:Installed.* "GUEST_PACKAGES=guest peers" GUEST_TIMEOUT=28000)
