export const SNAKEFILE = `
rule total:
    input: expand("{n}.square", n=[2, 3])
    output: "total"
    shell: "echo $(($(cat {input} | paste -sd+))) >{output}"
rule square:
    input: "{n}.number"
    output: "{n}.square"
    shell: "echo $(($(cat {input}) ** 2)) >{output}"
rule number:
    output: "{n}.number"
    shell: "echo {wildcards.n} >{output}"
rule broken:
    output: "never"
    shell: "exit 3"
`;
