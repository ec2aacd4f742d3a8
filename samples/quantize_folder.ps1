<#
.SYNOPSIS
Makes a set of quants, and a table for the model card, for each model in a folder.

.DESCRIPTION
A model is NAME.gguf, its first shard, or a checkpoint folder NAME. Its imatrix, if it has one, is NAME.imatrix.gguf or
NAME.imatrix. The files go to OUTPUTS/NAME. Run this again after any interruption: finished work is kept.
The environment variable QUANTIZE names the program, if it is not on PATH.

.EXAMPLE
./quantize_folder.ps1 models quants q4_k_m,q8_0 --split-max-size 48G
#>
param(
    [Parameter(Mandatory, Position = 0)] [string] $Models,
    [Parameter(Mandatory, Position = 1)] [string] $Outputs,
    [Parameter(Position = 2)] [string[]] $Presets = 'q4_k_m,q5_k_m,q6_k,q8_0',
    [Parameter(ValueFromRemainingArguments)] [string[]] $Options = @()
)
$ErrorActionPreference = 'Stop'
$PSNativeCommandUseErrorActionPreference = $false
$quantize = $env:QUANTIZE ? $env:QUANTIZE : 'quantize'

function Get-ModelName($item) {
    switch -Regex ($item.Name) {
        '\.imatrix\.gguf$' { return }
        '^(.*)-00001-of-\d{5}\.gguf$' { return $Matches[1] }
        '-\d{5}-of-\d{5}\.gguf$' { return }
        '^(.*)\.gguf$' { return $Matches[1] }
    }
    if (Test-Path -LiteralPath (Join-Path $item.FullName 'config.json')) { $item.Name }
}

$found = 0
$failed = 0
foreach ($model in Get-ChildItem -LiteralPath $Models) {
    $name = Get-ModelName $model
    if (-not $name) { continue }

    $folder = Join-Path $Outputs $name
    $arguments = $model.FullName, '--type', ($Presets -join ','), '--out-dir', $folder,
        '--report', (Join-Path $folder 'quants.md')
    $imatrix = "$name.imatrix.gguf", "$name.imatrix" | ForEach-Object { Join-Path $Models $_ } |
        Where-Object { Test-Path -LiteralPath $_ } | Select-Object -First 1
    if ($imatrix) { $arguments += '--imatrix', $imatrix }

    & $quantize @arguments @Options
    $found++
    if ($LASTEXITCODE -ne 0) { $failed++ }
    Write-Output ''
}

Write-Output "$($found - $failed) of $found models are complete"
exit ($found -gt 0 -and $failed -eq 0 ? 0 : 1)
