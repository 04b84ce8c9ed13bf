"""Badly laid out files, for real formatters to tidy."""

# ruff: noqa: E501

PYTHON = '''\
#!/usr/bin/env python3
\'\'\'Prices.   \'\'\'
import os,sys
from decimal import (Decimal,)
LIMIT=0XFF+1E3 #the most
class Cart( object ):
  def total(self,items,tax = .2,*extra,**options):
      """ Add up.

        >>> Cart().total([])
        0
      """
      if(not items): return (0)
      names=[ u'a' 'b',  # joined
        'it\\'s', F'{ tax }%', R'\\d' ]
      del(extra,options)
      for (item) in items: print(item,names,os.sep,sys.argv,Decimal(LIMIT),'a long line of text');continue  # noqa
      return sum(items)*(1+tax)
'''

JAVASCRIPT = """\
'use strict'
import {a,b} from './parts.js'
/**
   * Adds up.
   */
export async function total(items,tax){ // with tax
  const rates={'low':.50,'high':1.0,"top":0XFF}, when=new Date
  if(!items) return (0)
  const sum=items.map(x=>x.price*2%3).reduce((p,q)=>{return p+q},0);;
  let text=`${ sum }  of ${items.length}`+'it\\'s'  // shown
  const found=a&&b||/a b/ig.test(text) ? await(b(when)) : (a?.b).c
  return someFunctionWithALongName(rates.low+tax, anotherFunction(found), [text,sum,when,rates])
}
"""

TSX = """\
interface Props { 'name': string, kind?: 'first-of-the-kinds'|'second-of-the-kinds'|'third-of-the-kinds'|'fourth' }
enum Size {Small=1,Large}
export const Card=({name,kind}:Props)=><div className='card' onClick={e=>go(e as Event)}>Hello <b>{name}</b> and welcome to a page that has a long line of text, <i>{kind!}</i> <a href='/'>home</a></div>
"""

CSS = """\
@import 'base.css';
a:hover,a>b , input[type=text]{color:#FFF;margin:-.50em 0 0 1PX!important;background:url(a.png)}
/* narrow */
@media (max-width:100px){ .a .b{font:12px/1.5 'A B',serif;width:calc( 1px + 2% )} }
"""

MARKDOWN = """\
---
title:   'Notes'
---
Notes
=====
* one __bold__
* two *slanted*

1) first
1) second

|a|b|
|-|:-:|
|long cell|2|

```json
{"a":1}
```
***
"""

GO = """\
//go:build linux

package main
import (
"os" // files
"fmt"
)
//Point is a place.
type Point struct{X int;Name string `json:"name"`}
func main(){
  p:=Point{X:0XFF,Name:"a  b",}
  if (p.X>1) {fmt.Println(p,os.Args);return}
  for i:=0;i<3;i++ { p.X+=i*2 } // twice
}
"""

FOR_PYTHON = {"cart.py": PYTHON, "cart.pyi": "class Cart :\n\n  def total(self)->int :\n    ...\n"}
FOR_PRETTIER = {
    "total.js": JAVASCRIPT,
    "total.ts": JAVASCRIPT.replace("(items,tax)", "<T>(items:T[],tax:(number))"),
    "card.tsx": TSX,
    "site.css": CSS,
    "site.scss": "$map:(a:1,b:2);\n.a{ // note\n&:hover{width:$w*2}\n@include wide( 1px,2px )}",
    "notes.md": MARKDOWN,
    "data.json": '{"a":[1,2.50,{"b":null}],\r\n"c":"x  y"}',
    "ci.yml": "steps:\n- run:   'make'   # builds\n-   with: {a: 1,b: [x,y]}\n    text: |\n        a\n",
}
FOR_GOFMT = {"main.go": GO}
