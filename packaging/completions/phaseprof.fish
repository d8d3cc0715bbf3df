# Completion for phaseprof. Subcommands, flags and their choices are read from its --help.

# Prints what the flag takes, such as FILE; fails if it takes no value. The help follows the flag.
function __phaseprof_value
    set -l flag (string escape --style=regex -- $argv[1])
    string replace -rf -- "^  (?:-[^ ]+,)?$flag(?:,[^ ]+)? ([^ ]+).*" '$1' $argv[2..]
end

function __phaseprof_complete
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -l program (string replace -r '^~/' $HOME/ -- $words[1])
    command -q $program; or return
    set -l help (command $program $words[2] --help 2>/dev/null)
    set -l value
    set -l dashes
    set -l position 1

    set -l rest $words[3..]
    while set -q rest[1]
        if test -n "$value"
            set value
        else if test -z "$dashes"; and string match -q -- -- $rest[1]
            set dashes 1
        else if test -z "$dashes"; and string match -q -- '-*' $rest[1]
            set value (__phaseprof_value $rest[1] $help)
        else if test $words[2] = record
            # The rest is the recorded command's own line.
            complete -C (string join ' ' -- (string escape -- $rest) "$current")
            return
        else
            set position (math $position + 1)
        end
        set -e rest[1]
    end

    set -l prefix
    if test -z "$value$dashes"; and set prefix (string match -r -- '^--[^=]+=' "$current")
        set value (__phaseprof_value (string trim -rc = -- $prefix) $help); or return
        set current (string replace -- $prefix '' $current)
    else if test -z "$value$dashes"; and string match -q -- '-*' "$current"
        for line in (string match -- '  -*' $help)
            set -l text (string replace -rf -- '^  .*?  +' '' $line)
            for flag in (string match -r -- '-[^ ]+' $line | string split ,)
                printf '%s\t%s\n' $flag "$text"
            end
        end
        return
    end
    if not set -q words[2]
        string replace -rf -- '^  ([a-z][^ ]*)  +' '$1\t' $help
        return
    end
    if test -z "$value"
        set -l positionals (string replace -rf -- '^  ([a-z][^ ]* [A-Z][^ ]*).*' '$1' $help)
        set value $positionals[$position]
    end

    switch "$value"
        case '*{*}*'
            string replace -r -- '.*\{(.*)\}.*' '$1' $value | string split ,
        case 'FILE*' 'file *'
            __fish_complete_path "$current"
        case 'DIR*' 'PATH*'
            __fish_complete_directories "$current"
        case 'PID*'
            __fish_complete_pids
        case 'command *'
            complete -C "$current"
        case 'binary *'
            complete -C "$current"
            __fish_complete_path "$current"
    end | string replace -r -- '^' "$prefix"
end

complete -c phaseprof -f -a '(__phaseprof_complete)'
